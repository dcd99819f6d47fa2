//! mimalloc, for Rust and for tree-sitter, whose parser spends much of its time allocating.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub(crate) fn share_with_tree_sitter() {
    use libmimalloc_sys::{mi_calloc, mi_free, mi_malloc, mi_realloc};
    let allocator = tree_sitter::Allocator {
        malloc: mi_malloc,
        calloc: mi_calloc,
        realloc: mi_realloc,
        free: mi_free,
    };
    // SAFETY: the four are one family, and `main` calls this first, before any thread or
    // tree-sitter object exists.
    unsafe { tree_sitter::set_allocator(Some(allocator)) };
}
