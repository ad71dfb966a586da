//! Writes the kernels out twice, once with the attribute. Neither is inlined into the timing loop.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (kernels, folder) = (std::fs::read_to_string("src/kernels.rs")?, std::env::var("OUT_DIR")?);
    for (file, attribute) in [("written", ""), ("optimized", "#[polyloom_macros::optimize]")] {
        let text = kernels.replace("pub fn", &format!("{attribute} #[inline(never)] pub fn"));
        std::fs::write(format!("{folder}/{file}.rs"), text)?;
    }
    println!("cargo::rerun-if-changed=src/kernels.rs");
    Ok(())
}
