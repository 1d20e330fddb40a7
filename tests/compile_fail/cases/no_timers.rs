fn main() {
    // error: has no timers ... `crewpool::scheduled`
    crewpool::single().unwrap().schedule(std::time::Duration::ZERO, || ()).unwrap();
}
