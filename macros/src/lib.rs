//! An attribute that optimizes the loops of a Rust function: [`macro@optimize`].
//!
//! Each nest of loops goes one way:
//!
//! | module | makes |
//! |---|---|
//! | `function` | the nests of the function, and what it declares around each |
//! | `read` | counted loops, assignments and requirements, with inferred types |
//! | `normalize` | the same without methods, most `let`s and branches on data |
//! | `model` | a `Scop`, and the tests under which the source cannot panic |
//! | `kernel` | optimized code for each vector width |
//! | `emit` | the tests and the call, in front of the nest as it was written |
//!
//! A macro sees no types, so it guesses them. The emitted code has the compiler confirm each guess.

#![forbid(unsafe_code)]

mod declared;
mod emit;
mod function;
mod invocation;
mod items;
mod kernel;
mod model;
mod nest;
mod normalize;
mod options;
mod polynomial;
mod read;
mod refusal;
mod types;

use proc_macro::TokenStream;
use quote::{ToTokens, quote};

/// Optimizes the loops of a function. They keep their bits and their panics.
///
/// ```
/// #[polyloom_macros::optimize]
/// fn gemm(n: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
///     for i in 0..n {
///         for j in 0..n {
///             for k in 0..n {
///                 c[i * n + j] += a[i * n + k] * b[k * n + j];
///             }
///         }
///     }
/// }
///
/// let mut c = vec![0.0; 64 * 64];
/// gemm(64, &[1.0; 64 * 64], &[2.0; 64 * 64], &mut c);
/// assert_eq!(c[0], 128.0);
/// ```
///
/// One test before each nest shows that nothing in it can panic. Where that fails, at sizes that gain
/// nothing, and in builds without optimization, the nest runs as written. A loop that cannot be
/// optimized gets a warning with the reason.
///
/// Write it with its path, or import it under another name: the compiler reserves the bare `optimize`.
///
/// | option | effect |
/// |---|---|
/// | `strict` | a loop that is left alone is an error |
/// | `contract` | fuses multiply-adds, which changes the last bits |
/// | `reassociate` | reorders floating-point sums, which changes the last bits |
/// | `parallel` | uses threads |
/// | `element = f32` | the type of numbers that nothing in the file tells |
/// | `target = "x86-64-v3"` | makes code for this processor only |
/// | `budget = 2_000_000` | the optimizer's steps for this function |
/// | `recipe = "blocked"` | runs this recipe at all sizes, in all builds |
/// | `report` | says in a warning what was done |
/// | `observe = path` | calls this `fn(bool)` for each run of an optimized nest, with whether its tests passed |
///
/// `docs/rust.md` in the repository says which loops and data are accepted.
#[proc_macro_attribute]
pub fn optimize(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let item = proc_macro2::TokenStream::from(item);
    let optimized = options::Options::parse(arguments.into()).and_then(|options| {
        let Ok(mut function) = syn::parse2::<syn::ItemFn>(item.clone()) else {
            let message = "`optimize` belongs on a function or a method with a body";
            return Err(syn::Error::new(proc_macro2::Span::call_site(), message));
        };
        function::optimize(&mut function, &options, &invocation::Invocation::current());
        Ok(function.into_token_stream())
    });
    let with_error = |error: syn::Error| {
        let error = error.into_compile_error();
        quote!(#error #item)
    };
    optimized.unwrap_or_else(with_error).into()
}
