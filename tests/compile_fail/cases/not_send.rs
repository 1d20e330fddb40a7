use std::cell::Cell;
use std::rc::Rc;

fn main() {
    let pool = crewpool::scheduled(1).unwrap();
    let (plain, scoped, periodic) = (Rc::new(0_u8), Rc::new(0_u16), Rc::new(0_u32));
    // error: Rc<u8> ... cannot be sent
    let _ = pool.execute(move || drop(plain));
    // error: Rc<u16> ... cannot be sent
    pool.scope(|scope| scope.spawn(move || drop(scoped)));
    let when = crewpool::Periodic::fixed_rate(std::time::Duration::MAX);
    // error: Rc<u32> ... cannot be sent
    let _ = pool.schedule_periodic(when, move || println!("{periodic}"));
    let shared = Cell::new(0);
    // error: Cell<i32> ... cannot be shared
    pool.for_each(0..2_i32, |item| shared.set(item));
}
