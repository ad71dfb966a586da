//! `polyloom flow`.

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args) -> crate::Outcome {
    Err("`flow` is not implemented yet".into())
}
