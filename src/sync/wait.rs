//! Lines of sleeping threads and pending futures, linked through the waiters' own memory.
//!
//! A node is touched only under the mutex that holds its [`Lines`]. Whoever unlinks another's node
//! has *claimed* it and owes it one [`Wakeup`]. A claimed thread does not leave before that
//! arrives, even past its deadline, so the wake-up can be sent after unlocking. A future cannot
//! wait like that, so claiming one moves its waker out instead.

#![allow(unsafe_code, reason = "an intrusive list")]

use core::cell::Cell;
use core::marker::PhantomPinned;
use core::pin::Pin;
use core::ptr::{self, NonNull};
use core::task::Waker;

use super::{Guard, Mutex, Poller};
use crate::panic::{discard, swallow};
use crate::platform::{Platform, Wake, wait};
use crate::time::Instant;

/// What a waiter waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Line {
    /// A worker, for a job. The latest to arrive is first, so that the others can expire.
    Idle,
    /// The one idle worker that also waits for the earliest timer.
    Timekeeper,
    /// A submitter, for room in the queue.
    Blocked,
    /// Anyone, for the event that its key names.
    Watching,
    /// The far end of `Idle`, for a worker that had better not be the next to be woken.
    IdleLast,
}

impl Line {
    #[inline(always)]
    fn index(self) -> usize {
        (if self == Self::IdleLast { Self::Idle } else { self }) as usize
    }
}

/// Tells waiters in one line apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key(pub usize);

impl Key {
    /// The key for changes to `subject`. Waking it does not touch `subject`, which may be gone.
    #[inline]
    pub fn of<T>(subject: *const T) -> Self {
        Self(subject.addr())
    }
}

type Link<P> = Option<NonNull<Node<P>>>;

struct Node<P: Platform> {
    /// Neighbours in a ring. `next` is `None` while the node is in no line.
    next: Cell<Link<P>>,
    previous: Cell<NonNull<Self>>,
    key: Key,
    /// Whether it was in line when someone set out to wake all such waiters.
    marked: Cell<bool>,
    wakeup: Cell<Wakeup<P>>,
}

impl<P: Platform> Node<P> {
    #[inline]
    fn new(key: Key, wakeup: Wakeup<P>) -> Self {
        Self {
            next: Cell::new(None),
            previous: Cell::new(NonNull::dangling()),
            key,
            marked: Cell::new(false),
            wakeup: Cell::new(wakeup),
        }
    }

    #[inline]
    fn is_linked(&self) -> bool {
        self.next.get().is_some()
    }
}

/// The first waiter of each [`Line`].
pub struct Lines<P: Platform>([Link<P>; 4]);

// SAFETY: nodes are touched only through `&mut Lines` or its mutex. Signals may be notified from
// any thread, and wakers are `Send`.
unsafe impl<P: Platform> Send for Lines<P> {}

impl<P: Platform> Lines<P> {
    pub const EMPTY: Self = Self([None; 4]);

    #[inline]
    pub fn is_empty(&self, line: Line) -> bool {
        self.0[line.index()].is_none()
    }

    /// Marks those who wait in `line` with a key that `matches`, and says how many they are.
    pub fn mark(&mut self, line: Line, matches: impl Fn(Key) -> bool) -> usize {
        let waiters = self.nodes(line).filter(|node| matches(node.key));
        waiters.inspect(|node| node.marked.set(true)).count()
    }

    /// Claims the first waiter in `line`.
    #[inline]
    pub fn claim_first(&mut self, line: Line) -> Option<(Key, Wakeup<P>)> {
        // SAFETY: the head is in this line.
        self.0[line.index()].map(|node| unsafe { self.unlink(line, node) })
    }

    /// Claims whoever has waited longest in `line` among the marked with a key that `matches`.
    pub fn claim_marked(&mut self, line: Line, matches: impl Fn(Key) -> bool) -> Wakeup<P> {
        let mut nodes = self.nodes(line).filter(|node| node.marked.get() && matches(node.key));
        let oldest = if line == Line::Idle { nodes.last() } else { nodes.next() };
        // SAFETY: the node was just found in this line.
        oldest
            .map(NonNull::from)
            .map_or(Wakeup::NOBODY, |node| unsafe { self.unlink(line, node) }.1)
    }

    fn nodes<'a>(&self, line: Line) -> impl Iterator<Item = &'a Node<P>> + use<'a, P> {
        let head = self.0[line.index()];
        // SAFETY: a linked node is alive, and the two callers are done before any is unlinked.
        let follow = |link: Link<P>| link.map(|node| unsafe { node.as_ref() });
        core::iter::successors(follow(head), move |node| {
            follow(node.next.get().filter(|&next| Some(next) != head))
        })
    }

    /// # Safety
    ///
    /// `node` is in no line, and stays in place until it is unlinked.
    #[inline]
    unsafe fn link(&mut self, line: Line, node: &Node<P>) {
        let new = NonNull::from(node);
        let head = &mut self.0[line.index()];
        let first = head.unwrap_or(new);
        node.previous.set(new);
        // SAFETY: `first` and `last` are linked nodes, or `node` itself.
        unsafe {
            let last = first.as_ref().previous.replace(new);
            last.as_ref().next.set(Some(new));
            node.previous.set(last);
        }
        node.next.set(Some(first));
        *head = Some(if line == Line::Idle { new } else { first });
    }

    /// # Safety
    ///
    /// `node` is in `line`.
    #[inline]
    unsafe fn unlink(&mut self, line: Line, node: NonNull<Node<P>>) -> (Key, Wakeup<P>) {
        let head = &mut self.0[line.index()];
        // SAFETY: a linked node and its neighbours are alive.
        unsafe {
            let (next, previous) = (node.as_ref().next.take(), node.as_ref().previous.get());
            let next = next.filter(|&next| next != node);
            if let Some(next) = next {
                next.as_ref().previous.set(previous);
                previous.as_ref().next.set(Some(next));
            }
            if *head == Some(node) {
                *head = next;
            }
            (node.as_ref().key, node.as_ref().wakeup.replace(Wakeup(Target::Nobody)))
        }
    }
}

/// What is owed to a claimed waiter, to be sent once no lock is held.
#[must_use = "a claimed waiter sleeps until it is woken"]
pub struct Wakeup<P: Platform>(Target<P>);

enum Target<P: Platform> {
    Nobody,
    Thread(NonNull<P::Signal>),
    Task(Waker),
}

impl<P: Platform> Wakeup<P> {
    pub const NOBODY: Self = Self(Target::Nobody);

    #[inline]
    pub fn is_for_nobody(&self) -> bool {
        matches!(self.0, Target::Nobody)
    }

    pub fn is_for_thread(&self) -> bool {
        matches!(self.0, Target::Thread(_))
    }

    #[inline(always)]
    pub fn send(self) {
        match self.0 {
            Target::Nobody => {}
            // SAFETY: there is one `Wakeup` for each signal, and `sleep` waits for it.
            Target::Thread(signal) => unsafe { P::notify(signal.as_ptr()) },
            Target::Task(waker) => swallow(|| waker.wake()),
        }
    }

    /// Sends it, releasing the caller's lock meanwhile if there is anyone to wake.
    pub fn send_unlocking<T>(self, guard: &mut Guard<'_, P, T>) {
        if !self.is_for_nobody() {
            guard.unlocked(|| self.send());
        }
    }
}

/// Joins `line`, releases the lock until claimed or until `deadline`, and takes it again.
#[inline(always)]
pub fn sleep<P: Platform, T: AsMut<Lines<P>>>(
    guard: &mut Guard<'_, P, T>,
    line: Line,
    key: Key,
    deadline: Instant,
    poller: Poller<'_, P>,
) {
    P::with_signal(
        #[inline(always)]
        |signal| {
            let node = Node::new(key, Wakeup(Target::Thread(signal.into())));
            // SAFETY: platforms do not unwind, and each way out below has seen the node unlinked.
            unsafe { guard.as_mut().link(line, &node) };
            let wake = guard.unlocked(
                #[inline(always)]
                || {
                    if poller.finds(|| wait::<P>(signal, Some(Instant::ZERO)) == Wake::Notified) {
                        return Wake::Notified;
                    }
                    wait::<P>(signal, Some(deadline).filter(|&deadline| deadline != Instant::NEVER))
                },
            );
            if wake == Wake::TimedOut {
                if node.is_linked() {
                    // SAFETY: it was linked into this line.
                    drop(unsafe { guard.as_mut().unlink(line, NonNull::from(&node)) });
                } else {
                    guard.unlocked(|| wait::<P>(signal, None));
                }
            }
            // Its wake-up has been moved out, so there is nothing to drop.
            core::mem::forget(node);
        },
    );
}

/// A future's place in [`Line::Blocked`].
pub struct TaskWaiter<'a, P: Platform, T: AsMut<Lines<P>>> {
    mutex: &'a Mutex<P, T>,
    node: Node<P>,
    _pinned: PhantomPinned,
}

// SAFETY: the node is touched only under `mutex`, and holds no signal.
unsafe impl<P: Platform, T: AsMut<Lines<P>> + Send> Send for TaskWaiter<'_, P, T> {}
// SAFETY: as for `Send`.
unsafe impl<P: Platform, T: AsMut<Lines<P>> + Send> Sync for TaskWaiter<'_, P, T> {}

impl<'a, P: Platform, T: AsMut<Lines<P>>> TaskWaiter<'a, P, T> {
    pub fn new(mutex: &'a Mutex<P, T>) -> Self {
        Self { mutex, node: Node::new(Key(0), Wakeup::NOBODY), _pinned: PhantomPinned }
    }

    /// Joins the line, or keeps its place there. Returns the old waker, to drop after unlocking.
    pub fn join(self: Pin<&Self>, guard: &mut Guard<'_, P, T>, waker: Waker) -> Wakeup<P> {
        assert!(ptr::eq(guard.mutex(), self.mutex));
        if !self.node.is_linked() {
            self.node.marked.set(false);
            // SAFETY: the node is pinned, and `drop` unlinks it.
            unsafe { guard.as_mut().link(Line::Blocked, &self.node) };
        }
        self.node.wakeup.replace(Wakeup(Target::Task(waker)))
    }

    /// Leaves the line, if it is in it.
    pub fn leave(&self) {
        let mut guard = self.mutex.lock();
        // SAFETY: `join` linked it into this line.
        let unlink = || unsafe { guard.as_mut().unlink(Line::Blocked, NonNull::from(&self.node)) };
        let unsent = self.node.is_linked().then(unlink);
        drop(guard);
        discard(unsent);
    }
}

impl<P: Platform, T: AsMut<Lines<P>>> Drop for TaskWaiter<'_, P, T> {
    fn drop(&mut self) {
        self.leave();
    }
}
