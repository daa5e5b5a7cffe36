// Spins in a closure nested in generics, whose symbol is over 1 KB in either mangling.
use std::ptr::{read_volatile, write_volatile};

pub struct Worker<T>(T);

pub trait Spin {
    fn spin(&self);
}

#[inline(never)]
fn call(work: &mut dyn FnMut()) {
    unsafe { read_volatile(&work)() };
}

macro_rules! nest {
    ($name:ident $($rest:ident)*) => { mod $name { use super::*; nest!($($rest)*); } };
    () => {
        impl<T> Spin for Worker<Option<T>> {
            #[inline(never)]
            fn spin(&self) {
                let mut sink = 0u64;
                call(&mut || {
                    for i in 0..50_000_000 {
                        unsafe { write_volatile(&mut sink, read_volatile(&sink).wrapping_mul(31) ^ i) };
                    }
                });
            }
        }
    };
}

macro_rules! deeply {
    ($a:ident) => { nest!($a $a $a $a $a $a $a $a $a $a $a $a $a $a $a $a $a $a $a $a); };
}

deeply!(a_module_with_a_name_that_goes_on_for_sixty_letters_or_thereabouts);

fn main() {
    Worker(Some((1u8, "two"))).spin();
}
