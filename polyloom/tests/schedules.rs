//! File tests. `schedules/NAME.c` holds a region, and `NAME.txt` the versions that it gets.

use std::path::Path;

use polyloom::scop::c;
use polyloom::{Options, Plan, Target};

#[test]
fn each_region_gets_the_versions_that_its_file_shows() {
    let files = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/schedules")).unwrap();
    let paths = files.map(|entry| entry.unwrap().path());
    let sources: Vec<_> = paths.filter(|path| path.extension().is_some_and(|end| end == "c")).collect();
    assert!(!sources.is_empty());
    for path in sources {
        let text = std::fs::read(&path).unwrap();
        let file = c::SourceFile::from_bytes("test.c", text, &c::Options::default()).unwrap();
        let scop = &file.regions()[0].model.as_ref().unwrap().scop;
        let options = Options::new(Target::named("x86-64-v3").unwrap());
        let plan = Plan::new(scop, &options).unwrap().optimize().unwrap();
        let mut listing: String = plan.report().iter().map(|note| format!("{}\n", note.message)).collect();
        for version in plan.versions() {
            let known = scop.facts(&version.condition).unwrap();
            let loops = polyloom::astgen::generate(&version.program.schedule, &known).unwrap();
            listing += &format!("\n{}:\n{loops}", version.label);
        }
        expect_test::expect_file![path.with_extension("txt")].assert_eq(&listing);
    }
}
