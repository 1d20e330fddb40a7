#[derive(Debug)]
#[repr(align(128))]
struct Aligned(#[allow(dead_code)] u8);

fn main() {
    let aligned = Aligned(0);
    // error: captures too much ... `Box`
    crewpool::single().unwrap().execute(move || println!("{aligned:?}")).unwrap();
}
