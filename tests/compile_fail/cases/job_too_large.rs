fn main() {
    let pool = crewpool::scheduled(1).unwrap();
    let (seven, nine) = ([0_usize; 7], [0_usize; 9]);
    // error: captures too much ... `Box` ... WORDS
    pool.submit(move || seven.len()).unwrap();
    // error: captures too much
    pool.execute(move || println!("{nine:?}")).unwrap();
    // error: captures too much
    pool.scope(|scope| scope.spawn(move || println!("{seven:?}")));
}
