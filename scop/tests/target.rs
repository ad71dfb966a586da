//! Target files.

use polyloom_scop::Target;

const FILE: &str = "vector_bits = 256\nvector_registers = 16\nfma_latency = 8 # cycles\nfma_per_cycle = 1
caches = [{ bytes = 32768, ways = 8, line = 64 }]\n";

#[test]
fn named_targets_survive_printing() {
    for name in ["native", "x86-64-v2", "x86-64-v3", "x86-64-v4", "neon"] {
        let target = Target::named(name).unwrap();
        assert_eq!(target.to_string().parse::<Target>().unwrap(), target);
    }
}

#[test]
fn files_are_read_as_people_save_them() {
    let target: Target = FILE.parse().unwrap();
    assert_eq!((target.fma_latency, target.features.len()), (8, 0));
    assert_eq!(format!("\u{feff}{}", FILE.replace('\n', "\r\n")).parse::<Target>().unwrap(), target);
}

#[test]
fn errors_have_a_position() {
    for (text, start) in [
        (FILE.replace("256", "100"), "1:15: `vector_bits`"),
        (FILE.replace("ways = 8", "ways = 0"), "5:11: a cache"),
        (format!("{FILE}version = 2"), "6:11: only version 1"),
        (format!("{FILE}features = ['avx2\")))']"), "6:13: a feature"),
    ] {
        let error = text.parse::<Target>().unwrap_err().to_string();
        assert!(error.starts_with(start), "{error}");
    }
}
