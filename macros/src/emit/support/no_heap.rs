// Text for a crate that has no heap.

fn zeroed(_: usize) -> Option<[u8; 0]> {
    None
}
