//! What a pool takes, and where a static one lands.

use crewpool::platform::Std;

use crate::support::*;

type Base = Pool<Std, 2, Fifo<10>, Handles<10>, Timers<10>>;

fn parts(memory: Memory) -> [usize; 4] {
    [memory.workers, memory.queue, memory.handles, memory.timers]
}

#[test]
fn the_parts_add_up_to_the_size_of_the_pool() {
    assert_eq!(Base::MEMORY.total, size_of::<Base>());
    assert_eq!(
        parts(Base::MEMORY).iter().sum::<usize>() + Base::MEMORY.scheduler,
        size_of::<Base>()
    );
}

#[test]
fn each_capacity_shows_in_its_own_part_alone() {
    let larger = [
        Pool::<Std, 20, Fifo<10>, Handles<10>, Timers<10>>::MEMORY,
        Pool::<Std, 2, Fifo<100>, Handles<10>, Timers<10>>::MEMORY,
        Pool::<Std, 2, Fifo<10>, Handles<100>, Timers<10>>::MEMORY,
        Pool::<Std, 2, Fifo<10>, Handles<10>, Timers<100>>::MEMORY,
    ];
    for (changed, memory) in larger.into_iter().enumerate() {
        let grown = (0..4).filter(|&part| parts(memory)[part] > parts(Base::MEMORY)[part]);
        assert_eq!(Vec::from_iter(grown), [changed]);
    }
}

#[test]
fn handles_and_timers_that_are_not_declared_take_nothing() {
    let memory = Pool::<Std, 2, Fifo<10>, NoHandles>::MEMORY;
    assert_eq!((memory.handles, memory.timers), (0, 0));
}

#[test]
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "names the linker's symbols")]
fn a_static_pool_with_any_queue_is_in_bss() {
    unsafe extern "C" {
        static __bss_start: u8;
        static _end: u8;
    }
    fn in_bss<T>(value: &'static T) -> bool {
        ((&raw const __bss_start).addr()..(&raw const _end).addr())
            .contains(&std::ptr::from_ref(value).addr())
    }
    macro_rules! check {
  ($($queue:ty),*) => {$({
   static BARE: Pool<Std, 3, $queue, NoHandles> = Pool::new();
   static FULL: Pool<Std, 3, Timed<$queue>, Handles<5>, Timers<5>> = Pool::new();
   assert!(in_bss(&BARE) && in_bss(&FULL), stringify!($queue));
  })*};
 }
    check!(Fifo<1>, Fifo<2>, Fifo<100>, Lifo<100>, Priority<100>, Handoff);

    static NOT_ZERO: AtomicUsize = AtomicUsize::new(1);
    assert!(!in_bss(&NOT_ZERO));
}
