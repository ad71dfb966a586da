//! `polyloom calc`.

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args) -> crate::Outcome {
    Err("`calc` is not implemented yet".into())
}
