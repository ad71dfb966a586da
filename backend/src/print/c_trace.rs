//! Lets generated C say at run time why it declines, if `POLYLOOM_TRACE` is set.
//!
//! Each message is looked at once in a process. After that it costs one load and a branch.

/// The function and the macro behind [`statement`]. The two functions of the C library get names of our
/// own, so that no declaration in the user's file can clash with theirs.
pub fn definitions(name: &str) -> String {
    format!(
        r#"#define {name}_text(word) #word
#define {name}_symbol(prefix, symbol) __asm__({name}_text(prefix) symbol)
extern char *{name}_getenv(const char *) {name}_symbol(__USER_LABEL_PREFIX__, "getenv");
extern long {name}_write(int, const void *, unsigned long) {name}_symbol(__USER_LABEL_PREFIX__, "write");
__attribute__((__noinline__, __cold__)) static void {name}_tell(char *{name}_told, const char *{name}_line) {{
  if (!__atomic_exchange_n({name}_told, 1, __ATOMIC_RELAXED) && {name}_getenv("POLYLOOM_TRACE"))
    (void)!{name}_write(2, {name}_line, __builtin_strlen({name}_line));
}}
#define {name}_trace(line) {{ static char {name}_told; if (!__atomic_load_n(&{name}_told, __ATOMIC_RELAXED)) {name}_tell(&{name}_told, line); }}
"#
    )
}

pub fn statement(name: &str, place: &str, message: &str) -> String {
    // Escaping `?` rules out trigraphs. C89 promises strings of 509 bytes.
    let line = format!("polyloom: {place:.200}: {message:.250}");
    let escaped = line.bytes().take(500).map(|byte| match byte {
        b'"' | b'\\' | b'?' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        _ => char::from(byte).to_string(),
    });
    format!("{name}_trace(\"{}\\n\")", escaped.collect::<String>())
}
