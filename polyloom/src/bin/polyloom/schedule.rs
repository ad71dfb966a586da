//! `polyloom schedule`.

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args) -> crate::Outcome {
    Err("`schedule` is not implemented yet".into())
}
