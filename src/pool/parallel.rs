//! Applying one function to many items.

use core::cell::Cell;
use core::iter::zip;

use super::lanes::{Sink, Source};
use super::{Executor, Shape};
use crate::error::LengthMismatch;
use crate::platform::Traits;
use crate::scheduler::ScaleOf;
use crate::sync::Padded;

/// `map_slice` cuts a lane's share this finely, so that lanes end together.
const CHUNKS_PER_LANE: usize = 64;

/// About what one region of `map_slice` takes of the stack, with its padding.
const REGION_BYTES: usize = 256;

/// Calls `$function::<N>`, where `N` values of `$bytes` fit what the platform's stacks can spare.
macro_rules! with_batch_size {
    ($bytes:expr, $receiver:ident.$function:ident$(::<$($type:ty),*>)?($($argument:expr),*)) => {
        match const { ScaleOf::<S>::BATCH_BYTES.checked_div($bytes) } {
            None | Some(1024..) => $receiver.$function::<1024 $($(, $type)*)?>($($argument),*),
            Some(32..) => $receiver.$function::<32 $($(, $type)*)?>($($argument),*),
            _ => $receiver.$function::<2 $($(, $type)*)?>($($argument),*),
        }
    };
}

/// # Many items
///
/// These share the items out among the workers, and have the guarantees of [`scope`](Self::scope).
/// If the function panics, the items not yet begun are left, and the panic continues in the caller.
impl<S: Shape> Executor<S> {
    /// Calls `function` on each item, in no set order.
    ///
    /// ```
    /// let pool = crewpool::fixed(2)?;
    /// let mut prices = [100, 250, 40];
    /// pool.for_each(&mut prices, |price| *price += *price / 10);
    /// assert_eq!(prices, [110, 275, 44]);
    /// # Ok::<(), crewpool::ConfigError>(())
    /// ```
    pub fn for_each<I>(&self, items: I, function: impl Fn(I::Item) + Sync)
    where
        I: IntoIterator<IntoIter: Send>,
    {
        let lanes = self.lanes();
        let source = Source::new(&self.scheduler, lanes, items.into_iter());
        self.in_lanes(
            lanes,
            || source.abandon(),
            |recruit| with_batch_size!(size_of::<I::Item>(), source.drain(recruit, &function)),
        );
    }

    /// Collects `function` of each item, in the items' order, into a `Vec`, a `heapless::Vec` or any
    /// other collection. The pool itself allocates nothing.
    ///
    /// ```
    /// let pool = crewpool::fixed(2)?;
    /// let squares: Vec<_> = pool.map(1..=4, |n| n * n);
    /// assert_eq!(squares, [1, 4, 9, 16]);
    /// # Ok::<(), crewpool::ConfigError>(())
    /// ```
    pub fn map<I, T, C>(&self, items: I, function: impl Fn(I::Item) -> T + Sync) -> C
    where
        I: IntoIterator<IntoIter: Send>,
        C: Default + Extend<T> + Send,
    {
        let lanes = self.lanes();
        let source = Source::new(&self.scheduler, lanes, items.into_iter());
        let sink = Sink::new(C::default());
        self.in_lanes(
            lanes,
            || source.abandon(),
            |recruit| {
                with_batch_size!(
                    size_of::<I::Item>() + size_of::<T>(),
                    source.drain_in_order::<T, C>(recruit, &function, &sink)
                );
            },
        );
        sink.into_collection()
    }

    /// Sets each of `outputs` to `function` of the input at the same position. For cheap items this
    /// is much faster than [`map`](Self::map), since each worker runs a plain loop over a slice.
    ///
    /// # Errors
    ///
    /// The slices differ in length. Then `function` is not called.
    pub fn map_slice<T: Sync, U: Send>(
        &self,
        inputs: &[T],
        outputs: &mut [U],
        function: impl Fn(&T) -> U + Sync,
    ) -> Result<(), LengthMismatch> {
        if inputs.len() != outputs.len() {
            return Err(LengthMismatch { inputs: inputs.len(), outputs: outputs.len() });
        }
        if !inputs.is_empty() {
            with_batch_size!(REGION_BYTES, self.map_regions::<T, U>(inputs, outputs, &function));
        }
        Ok(())
    }

    /// Each worker begins with a region of its own, which is in its cache if it had that region in
    /// an earlier call, and then helps with the others.
    #[inline(never)]
    fn map_regions<const N: usize, T: Sync, U: Send>(
        &self,
        inputs: &[T],
        outputs: &mut [U],
        function: &(impl Fn(&T) -> U + Sync),
    ) {
        let lanes = self.lanes().min(inputs.len());
        let region = inputs.len().div_ceil(lanes.min(N));
        let chunk = inputs.len().div_ceil(lanes * CHUNKS_PER_LANE);
        let regions: heapless::Vec<Padded<ScaleOf<S>, _>, N> =
            zip(inputs.chunks(region), outputs.chunks_mut(region))
                .map(|(inputs, outputs)| zip(inputs.chunks(chunk), outputs.chunks_mut(chunk)))
                .map(|chunks| Padded::new(Source::new(&self.scheduler, lanes, chunks)))
                .collect();
        let abandon = || regions.iter().for_each(|region| region.abandon());
        self.in_lanes(lanes, abandon, |recruit| {
            // Only a lane that finds work asks for more lanes.
            let recruit = Cell::new(Some(recruit));
            let map_chunk = |(inputs, outputs): (&[T], &mut [U])| {
                recruit.take().into_iter().for_each(|recruit| recruit());
                zip(inputs, outputs).for_each(|(input, output)| *output = function(input));
            };
            let own = self.scheduler.current_slot().unwrap_or(0) % regions.len();
            for region in regions[own..].iter().chain(&regions[..own]) {
                region.drain::<2>(&|| (), &map_chunk);
            }
        });
    }

    fn lanes(&self) -> usize {
        self.scheduler.max_workers().max(1)
    }
}
