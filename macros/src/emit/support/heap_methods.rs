// Text for a function whose nests call methods, in a crate that has a heap.

impl<E> Owner for Vec<E> {}
ranks!([E] Counting: { first: &Vec<E>; searched: Vec<E>, &&Vec<E>; last: Vec<E>, &mut &&Vec<E>; });
ranks!([E] Reading | Cutting: { searched: Vec<E>, &Vec<E>, &&Vec<E>; last: &mut Vec<E>; });
ranks!([E] Writing | CuttingMut: { searched: Vec<E>, &mut Vec<E>; });

impl<E> Owner for Box<[E]> {}
ranks!([E] Counting | Reading | Cutting: { searched: Box<[E]>, &Box<[E]>; last: &mut Box<[E]>; });
ranks!([E] Writing | CuttingMut: { searched: Box<[E]>, &mut Box<[E]>; });

ranks!([E, const N: usize] Counting | Reading | Cutting: { searched: &Box<[E; N]>; });
ranks!([E, const N: usize] Counting | Reading | Cutting | Writing | CuttingMut: { searched: Box<[E; N]>, &mut Box<[E; N]>; });
