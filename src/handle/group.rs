//! Handles that are collected in the order in which they settle.
//!
//! A group is one more cell, its *anchor*, which heads a list of the members that have settled.
//! A member's lock is taken before its anchor's.

use super::cell::{Cell, CellLink, Cells, Notice, Phase};
use crate::job::{Room, Ticket};
use crate::platform::Platform;

impl<P: Platform, V: Room> Cells<P, V> {
    /// Takes a free cell as an anchor. It counts as settled while its list is not empty, and must be
    /// released after all its members.
    pub fn reserve_anchor(&self) -> Option<Ticket> {
        let ticket = self.reserve()?;
        self.lock(ticket)?.1.phase = Phase::Anchor { first: CellLink::NONE, last: CellLink::NONE };
        Some(ticket)
    }

    /// Takes a free cell for the job at `position` in a group.
    pub fn reserve_member(&self, anchor: Ticket, position: usize) -> Option<Ticket> {
        let ticket = self.reserve()?;
        let (_, mut state) = self.lock(ticket)?;
        (state.anchor, state.position) = (self.link_to(anchor), position);
        Some(ticket)
    }

    pub fn is_member(&self, ticket: Ticket, anchor: Ticket) -> bool {
        self.lock(ticket).is_some_and(|(_, state)| state.anchor == self.link_to(anchor))
    }

    /// Appends a member that has just settled, and whose lock the caller holds.
    pub(super) fn list_settled(&self, anchor: &Cell<P, V>, member: Ticket) -> Notice {
        let member = self.link_to(member);
        let mut state = anchor.state.lock();
        if let Phase::Anchor { first, last } = &mut state.phase {
            match self.follow(core::mem::replace(last, member)) {
                Some(previous) => previous.set_next(member),
                None => *first = member,
            }
        }
        anchor.set_settled(true);
        Self::notice(anchor, &mut state)
    }

    /// The ticket and position of the member that settled first, of those not yet asked for.
    pub fn next_settled(&self, anchor: Ticket) -> Option<(Ticket, usize)> {
        let (anchor, mut state) = self.lock(anchor)?;
        let Phase::Anchor { first, last } = &mut state.phase else { return None };
        let member = self.follow(*first)?;
        *first = member.next();
        if *first == CellLink::NONE {
            *last = CellLink::NONE;
            anchor.set_settled(false);
        }
        drop(state);
        let member = member.state.lock();
        Some((member.ticket, member.position))
    }
}
