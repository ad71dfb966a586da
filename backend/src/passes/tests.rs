//! File tests. `tests/passes/NAME.c` holds a region, and `NAME.ir` its IR before and after the pass `NAME`.

use std::path::Path;

use polyloom_presburger::{Set, Space};
use polyloom_scop::{Target, Version, c};

use super::{dead, passes};
use crate::{Options, lower};

/// A first line such as `// mark: vector 4` marks the outermost loop. Commas separate the marks of
/// one loop, and semicolons the loops.
fn before_and_after(source: String, wanted: &str, options: &Options) -> [String; 2] {
    let mark = source.lines().next().and_then(|line| line.strip_prefix("// mark: ")).map(str::to_owned);
    let file = c::SourceFile::from_bytes("test.c", source.into(), &c::Options::default()).unwrap();
    let scop = &file.regions()[0].model.as_ref().unwrap().scop;
    let mut version = Version::new("original", Set::universe(&Space::unit()), scop.program.clone());
    let mut at = scop.program.schedule.cursor();
    for marks in mark.iter().flat_map(|line| line.split(';')) {
        at = at.child(0).unwrap();
        for mark in marks.split(',').map(str::trim).filter(|mark| !mark.is_empty()) {
            at = at.insert_mark(mark.into()).unwrap().child(0).unwrap();
        }
    }
    version.program.schedule = at.tree();
    let mut function = lower::function(scop, &[version], options, &mut Vec::new()).unwrap();
    let mut passes = passes(options);
    loop {
        let (name, pass) = passes.next().unwrap();
        if name != "cleanup" {
            dead::run(&mut function);
        }
        let before = function.to_string();
        pass(&mut function, options, &mut Vec::new()).unwrap();
        function.verify().unwrap();
        if name == wanted {
            dead::run(&mut function);
            return [before, function.to_string()];
        }
    }
}

#[test]
fn each_pass_does_what_its_file_shows() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    let mut options = Options::new("f", Target::named("x86-64-v3").unwrap());
    options.contract = true;
    for (name, _) in passes(&options) {
        let source = std::fs::read_to_string(folder.join(format!("{name}.c"))).unwrap();
        let [before, after] = before_and_after(source, name, &options);
        assert_ne!(before, after, "{name} changes nothing");
        expect_test::expect_file![folder.join(format!("{name}.ir"))].assert_eq(&format!("{before}\n{after}"));
    }
}
