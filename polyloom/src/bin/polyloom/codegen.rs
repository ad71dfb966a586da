//! `polyloom codegen`.

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args) -> crate::Outcome {
    Err("`codegen` is not implemented yet".into())
}
