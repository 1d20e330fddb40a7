//! A job of any type, stored inline.
//!
//! Writing, calling and dropping a closure are all that is compiled once per closure type.

#![allow(unsafe_code, reason = "erases types")]

use core::marker::PhantomData;
use core::mem::{DropGuard, needs_drop};
use core::ptr::{self, NonNull};

use super::{Fit, Job, Latch, Member, PeriodicJob, Room, Token};
use crate::error::JoinError;
use crate::panic::{Panic, contain, swallow};
use crate::time::Instant;

/// Names one use of one handle cell. No two uses have the same ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket(pub u64);

/// Who waits for a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    Nobody,
    Handle(Ticket),
    /// A scope. The address only identifies it.
    Scope(*const Latch),
}

/// What is written into a job's room. Packed, so that a header costs no padding.
#[repr(C, packed)]
struct Payload<H, J> {
    header: H,
    job: J,
}

/// The type of a payload's header.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Header {
    None,
    Ticket,
    Latch,
}

enum Start {
    Ran,
    Expired,
}

type Dropper = Option<unsafe fn(*mut u8)>;

struct Vtable {
    header: Header,
    /// Whether `call` leaves the job in its room, to be called again.
    repeats: bool,
    /// Runs the job at the first pointer, and writes its result to the second.
    call: unsafe fn(*mut u8, &Token<'_>, *mut u8) -> Start,
    drop_job: Dropper,
    drop_result: Dropper,
}

impl Vtable {
    const fn once<H, J: Job>(header: Header) -> Self {
        Self {
            header,
            repeats: false,
            call: |room, token, result| {
                // SAFETY: the room holds this payload, which the caller gives up.
                let job = unsafe { room.cast::<Payload<H, J>>().read() }.job;
                if job.start_deadline().is_some_and(|deadline| token.pool.now() > deadline) {
                    return Start::Expired;
                }
                let value = job.run(token);
                // SAFETY: the job's constructor checked that the result fits.
                unsafe { result.cast::<J::Output>().write_unaligned(value) };
                Start::Ran
            },
            drop_job: dropper::<Payload<H, J>>(),
            drop_result: dropper::<J::Output>(),
        }
    }

    /// For a room that holds nothing any more.
    const SPENT: &'static Self = &Self {
        header: Header::None,
        repeats: false,
        call: |_, _, _| Start::Expired,
        drop_job: None,
        drop_result: None,
    };

    const fn periodic<J: PeriodicJob>() -> Self {
        Self {
            header: Header::Ticket,
            repeats: true,
            call: |room, token, _| {
                // SAFETY: the room holds this payload, and the caller has exclusive use of it. The job
                // moves out to be aligned while it runs, and moves back even if it panics.
                let mut job = unsafe {
                    let home = &raw mut (*room.cast::<Payload<Ticket, J>>()).job;
                    DropGuard::new(home.read_unaligned(), move |job| home.write_unaligned(job))
                };
                J::run(&mut job, token);
                Start::Ran
            },
            drop_job: dropper::<Payload<Ticket, J>>(),
            drop_result: None,
        }
    }
}

const fn dropper<T>() -> Dropper {
    if needs_drop::<T>() {
        // SAFETY: the caller passes a `T` that it gives up.
        Some(|value| drop(unsafe { value.cast::<T>().read_unaligned() }))
    } else {
        None
    }
}

/// A job in a room `R`, whose result fits a room `V`.
///
/// It has no destructor, since user code must not run wherever a job happens to be dropped. It ends
/// in [`recover`](Self::recover), or by being called, discarded or thrown away. Those
/// leave it *spent* instead of taking it by value, since moving it costs more than a small job.
#[must_use = "a job that is neither called nor discarded leaks"]
#[repr(C)]
pub struct RawJob<R, V> {
    vtable: &'static Vtable,
    room: R,
    result: PhantomData<V>,
}

/// How a job ended.
#[must_use]
pub struct Ending {
    pub result: Result<(), JoinError>,
    /// For a scoped job, the right to tell its scope that the job is gone.
    pub member: Option<Member>,
}

impl Ending {
    /// Hands a scoped job's failure to its scope.
    #[inline(always)]
    pub fn report_to_scope(&mut self) {
        if let (Some(member), Err(_)) = (&self.member, &self.result)
            && let Err(error) = core::mem::replace(&mut self.result, Ok(()))
        {
            member.report(error);
        }
    }
}

impl<R: Room, V: Room> RawJob<R, V> {
    /// A place for a job, which does nothing until it is given one.
    #[inline]
    pub fn spent() -> Self {
        Self { vtable: Vtable::SPENT, room: R::EMPTY, result: PhantomData }
    }

    /// A job that nobody waits for.
    #[inline]
    pub fn plain<J: Job<Output = ()> + 'static>(job: J) -> Self {
        let () = Fit::<J, R>::PLAIN_JOB;
        Self::new(const { &Vtable::once::<(), J>(Header::None) }, (), job)
    }

    /// A job whose result goes to the handle with this ticket.
    #[inline]
    pub fn tracked<J: Job<Output: 'static> + 'static>(job: J, ticket: Ticket) -> Self {
        let ((), ()) = (Fit::<J, R>::TRACKED_JOB, Fit::<J::Output, V>::RESULT);
        Self::new(const { &Vtable::once::<Ticket, J>(Header::Ticket) }, ticket, job)
    }

    /// A job that can be called many times, with a handle.
    pub fn periodic<J: PeriodicJob + 'static>(job: J, ticket: Ticket) -> Self {
        let () = Fit::<J, R>::TRACKED_JOB;
        Self::new(const { &Vtable::periodic::<J>() }, ticket, job)
    }

    /// A job that borrows.
    ///
    /// # Safety
    ///
    /// The job has been counted in `latch`. The latch, and all that the job borrows, live until the
    /// latch has counted it out.
    #[inline]
    pub unsafe fn scoped<J: Job<Output = ()>>(job: J, latch: &Latch) -> Self {
        let () = Fit::<J, R>::SCOPED_JOB;
        let vtable = const { &Vtable::once::<NonNull<Latch>, J>(Header::Latch) };
        Self::new(vtable, NonNull::from(latch), job)
    }

    /// `vtable` must be the one for `H` and `J`, and the caller has checked that they fit.
    #[inline]
    fn new<H, J>(vtable: &'static Vtable, header: H, job: J) -> Self {
        let mut room = R::EMPTY;
        // SAFETY: it fits, and a packed type needs no alignment.
        unsafe { (&raw mut room).cast::<Payload<H, J>>().write(Payload { header, job }) };
        Self { vtable, room, result: PhantomData }
    }

    /// Takes the user's job back out.
    ///
    /// # Safety
    ///
    /// This was made from a `J`, by [`plain`](Self::plain), [`tracked`](Self::tracked) or
    /// [`periodic`](Self::periodic).
    #[inline]
    pub unsafe fn recover<J>(self) -> J {
        let header = if self.vtable.header == Header::None { 0 } else { size_of::<Ticket>() };
        // SAFETY: the job follows its header without padding.
        unsafe { (&raw const self.room).byte_add(header).cast::<J>().read_unaligned() }
    }

    /// Moves the job to rooms of other sizes.
    ///
    /// # Safety
    ///
    /// The job and its result fit them.
    #[inline]
    pub unsafe fn rehouse<R2: Room, V2: Room>(self) -> RawJob<R2, V2> {
        RawJob { vtable: self.vtable, room: copy_room(&self.room), result: PhantomData }
    }

    #[inline]
    pub fn link(&self) -> Link {
        let header = &raw const self.room;
        // SAFETY: the payload starts with a header of the type that the vtable names.
        unsafe {
            match self.vtable.header {
                Header::None => Link::Nobody,
                Header::Ticket => Link::Handle(header.cast::<Ticket>().read_unaligned()),
                Header::Latch => Link::Scope(header.cast::<*const Latch>().read_unaligned()),
            }
        }
    }

    /// Whether nobody waits for the job.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.vtable.header == Header::None
    }

    /// As [`call`](Self::call), in fewer steps, for a job that [`is_plain`](Self::is_plain). Any
    /// other is left as it is.
    #[inline(always)]
    pub fn call_plain(&mut self, token: &Token<'_>) -> Result<(), Panic> {
        if !self.is_plain() {
            return Ok(());
        }
        let call = core::mem::replace(&mut self.vtable, Vtable::SPENT).call;
        let room = (&raw mut self.room).cast();
        // SAFETY: the job is spent, and the result of a plain job has no bytes.
        contain(|| unsafe { call(room, token, room) }).map(drop)
    }

    #[inline]
    pub fn is_scoped(&self) -> bool {
        self.vtable.header == Header::Latch
    }

    #[inline]
    pub fn submitted(&mut self) -> Option<&mut Instant> {
        self.room.submitted()
    }

    /// Runs the job and drops its captures. Its result is in `output` if all went well.
    #[inline(always)]
    pub fn call(&mut self, token: &Token<'_>, output: &mut Output<V>) -> Ending {
        // SAFETY: a job that does not repeat is not used again.
        let result = unsafe { self.invoke(token, output) };
        if self.vtable.repeats {
            self.drop_captures();
        }
        self.ending(result)
    }

    /// Runs a periodic job and keeps it, or says `None` for any other.
    pub fn repeat(&mut self, token: &Token<'_>) -> Option<Result<(), JoinError>> {
        // SAFETY: the job repeats.
        self.vtable.repeats.then(|| unsafe { self.invoke(token, &mut Output::none()) })
    }

    /// Drops the job's captures without running it, for the reason given.
    pub fn discard(&mut self, reason: JoinError) -> Ending {
        self.drop_captures();
        self.ending(Err(reason))
    }

    /// Drops a job that no scope waits for.
    #[inline]
    pub fn throw_away(&mut self) {
        self.drop_captures();
        self.vtable = Vtable::SPENT;
    }

    /// # Safety
    ///
    /// Unless the job repeats, its captures are not used again.
    #[inline(always)]
    unsafe fn invoke(
        &mut self,
        token: &Token<'_>,
        output: &mut Output<V>,
    ) -> Result<(), JoinError> {
        let (room, result) = ((&raw mut self.room).cast(), (&raw mut output.room).cast());
        // SAFETY: the vtable is the one for this room's payload.
        match contain(|| unsafe { (self.vtable.call)(room, token, result) }) {
            Ok(Start::Ran) => {
                output.dropper = self.vtable.drop_result;
                Ok(())
            }
            Ok(Start::Expired) => Err(JoinError::Expired),
            Err(panic) => Err(JoinError::Panicked(panic)),
        }
    }

    /// Only for a caller that spends the job.
    fn drop_captures(&mut self) {
        if let Some(drop_job) = self.vtable.drop_job {
            // SAFETY: the room holds the vtable's payload, which is not used again.
            swallow(|| unsafe { drop_job((&raw mut self.room).cast()) });
        }
    }

    /// Only once the captures are gone. The header is plain data, and still readable.
    #[inline]
    fn ending(&mut self, result: Result<(), JoinError>) -> Ending {
        let member = match self.link() {
            // SAFETY: `scoped` was promised that the job is counted, and this spends it.
            Link::Scope(latch) => Some(unsafe { Member::new(latch) }),
            Link::Nobody | Link::Handle(_) => None,
        };
        self.vtable = Vtable::SPENT;
        Ending { result, member }
    }
}

/// Copies as many bytes as both rooms have.
#[inline]
fn copy_room<From: Room, To: Room>(from: &From) -> To {
    let mut to = To::EMPTY;
    let bytes = From::BYTES.min(To::BYTES);
    // SAFETY: both have that many bytes, which may hold anything.
    unsafe {
        ptr::copy_nonoverlapping(ptr::from_ref(from).cast::<u8>(), (&raw mut to).cast(), bytes)
    };
    to
}

/// A job's result of any type, which is dropped unless it is taken.
pub struct Output<V: Room> {
    room: V,
    dropper: Dropper,
}

impl<V: Room> Output<V> {
    #[inline]
    pub fn none() -> Self {
        Self { room: V::EMPTY, dropper: None }
    }

    /// The result's bytes. Dropping it is now up to whoever knows its type.
    #[inline]
    pub fn take(&mut self) -> V {
        self.dropper = None;
        self.room
    }
}

impl<V: Room> Drop for Output<V> {
    #[inline]
    fn drop(&mut self) {
        if let Some(dropper) = self.dropper {
            // SAFETY: `invoke` set the dropper for the value that it had just written.
            swallow(|| unsafe { dropper((&raw mut self.room).cast()) });
        }
    }
}
