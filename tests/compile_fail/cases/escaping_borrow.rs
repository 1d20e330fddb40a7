use crewpool::{Config, OwnedPool, Pool, platform::Std};

fn from_the_body(pool: &OwnedPool) {
    pool.scope(|scope| {
        let local = 0;
        // error: may outlive ... `local`
        scope.spawn(|| println!("{local}"));
    });
}

fn the_scope_itself(pool: &OwnedPool) {
    let mut escaped = None;
    // error: escapes outside of closure
    pool.scope(|scope| escaped = Some(scope));
}

fn shared_mutably(pool: &OwnedPool, total: &mut u32) {
    pool.scope(|scope| {
        scope.spawn(|| *total += 1);
        // error: `*total` as mutable more than once
        scope.spawn(|| *total += 1);
    });
}

fn without_a_scope(pool: &OwnedPool) {
    let unscoped = 0;
    // error: may outlive ... `unscoped`
    let _ = pool.execute(|| println!("{unscoped}"));
}

fn main() {
    let on_the_stack = Pool::<Std, 1>::new();
    // error: `on_the_stack` does not live long enough
    let _ = on_the_stack.start(Config::single());
}
