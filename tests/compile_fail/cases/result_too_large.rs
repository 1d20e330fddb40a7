fn main() {
    // error: result is too large ... `Box` ... `Handles<N, WORDS>`
    crewpool::single().unwrap().submit(|| [0_usize; 7]).unwrap();
}
