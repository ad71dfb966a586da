//! Threads in C.
//!
//! They start through `GOMP_parallel`, which libgomp and libomp both have. Unlike a pragma, that needs
//! no `-fopenmp`, which would wake the user's own pragmas. Without `_OPENMP` there is one thread.

/// A block that has become a function.
pub struct Outlined {
    pub name: String,
    /// Each ends with its name.
    pub parameters: Vec<String>,
    /// What to call it with, where the block was.
    pub arguments: Vec<String>,
}

/// What all the parallel loops of the function `name` share.
pub fn definitions(name: &str) -> String {
    format!(
        "#ifdef _OPENMP
#define {name}_text(prefix) #prefix
#define {name}_symbol(prefix, symbol) __asm__({name}_text(prefix) #symbol)
extern int {name}_threads(void) {name}_symbol(__USER_LABEL_PREFIX__, omp_get_max_threads);
extern void {name}_start(void (*)(void *), void *, unsigned, unsigned)
    {name}_symbol(__USER_LABEL_PREFIX__, GOMP_parallel);
#else
#define {name}_threads() 1
#define {name}_start(run, shared, count, flags) run(shared)
#endif
"
    )
}

/// The definitions and the statement that run `part` for each `worker` below `count`.
///
/// The runtime may start fewer threads than it is asked for, so each takes numbers until none is left.
pub fn team(function: &str, part: &Outlined, worker: &str, count: &str) -> (String, String) {
    let name = &part.name;
    let (mut fields, mut values, mut arguments) = (String::new(), String::new(), Vec::new());
    for (parameter, argument) in part.parameters.iter().zip(&part.arguments) {
        if argument == worker {
            arguments.push("worker".to_owned());
            continue;
        }
        fields += &format!("  {};\n", parameter.replace("__restrict__ ", ""));
        values += &format!(", {argument}");
        arguments.push(format!("team->{}", parameter.rsplit([' ', '*']).next().unwrap_or_default()));
    }
    let definitions = format!(
        "__extension__ struct {name}_team {{
  long long next, count;
{fields}}};
__extension__ static void {name}_member(void *shared) {{
  struct {name}_team *team = (struct {name}_team *)shared;
  long long worker;
  while ((worker = __atomic_fetch_add(&team->next, 1, __ATOMIC_RELAXED)) < team->count)
    {name}({});
}}
",
        arguments.join(", ")
    );
    // Even a team of one takes a microsecond to start.
    let statement = format!(
        "{{ struct {name}_team team = {{0, {count}{values}}}; \
         if ({count} == 1) {name}_member(&team); else {function}_start({name}_member, &team, (unsigned){count}, 0); }}"
    );
    (definitions, statement)
}
