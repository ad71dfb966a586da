//! Writes the kernels out twice, once with the attribute. Neither is inlined into the timing loop.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (kernels, folder) = (std::fs::read_to_string("src/kernels.rs")?, std::env::var("OUT_DIR")?);
    let attribute = if cfg!(feature = "control") { "" } else { "#[polyloom_macros::optimize]" };
    for (file, attribute) in [("written", ""), ("optimized", attribute)] {
        let text = kernels.replace("pub fn", &format!("{attribute} #[inline(never)] pub fn"));
        std::fs::write(format!("{folder}/{file}.rs"), text)?;
    }
    println!("cargo::rerun-if-changed=src/kernels.rs");
    Ok(())
}
