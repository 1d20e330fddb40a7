fn main() {
    // error: Rc<u64> ... cannot be sent
    let _ = crewpool::single().unwrap().submit(|| std::rc::Rc::new(0_u64));
}
