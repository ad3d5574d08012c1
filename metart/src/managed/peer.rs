//! Objects of a subclass: a C++ object, and the front end's object that holds its handle.
//!
//! While the front end refers to its object, that owns the handle as any other does. When the last
//! reference goes and the library may still use the C++ object, the front end *parks* its object: that
//! then lives as long as the C++ object does, whoever destroys that.

use super::gc::{Content, Peer, Tracked, Unreachable, collect_soon, expect_callbacks};
use super::{Handle, Permit};
use crate::Result;
use crate::callback::Subclass;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static HAS_PEERS: AtomicBool = AtomicBool::new(false);

/// Whether [`Handle::peer_object`] is worth asking.
#[inline(always)]
pub fn has_peers() -> bool {
    HAS_PEERS.load(Relaxed)
}

impl Handle {
    /// [`Subclass::attach`], for the object that [`Subclass::constructors`] has just made.
    pub fn attach(&self, subclass: Subclass, state: usize) -> Result<()> {
        subclass.attach(self.permit(), self.arg()?, state)?;
        if let Some(tracked) = self.track().filter(|_| subclass.has_state()) {
            expect_callbacks();
            tracked.mark_derived();
        }
        Ok(())
    }

    /// Ties the front end's object that holds this handle to the C++ object, unless the library owns that.
    pub fn set_peer(&self, peer: Rc<dyn Peer>) -> bool {
        HAS_PEERS.store(true, Relaxed);
        self.track().inspect(|it| it.set_peer(peer)).is_some()
    }

    /// The peer that [`Handle::set_peer`] gave to this very handle's object.
    pub fn peer(&self) -> Option<Rc<dyn Peer>> {
        self.tracked()?.peer()
    }

    /// Unties the two, so that the peer is dropped.
    pub fn take_peer(&self) -> Option<Rc<dyn Peer>> {
        self.tracked()?.take_peer()
    }

    /// The peer of the object that this handle stands for, however it was reached.
    pub fn peer_object(&self) -> Option<Rc<dyn Peer>> {
        let object =
            self.fixed().filter(|it| it.shape().is_place() && it.ty().class().is_some())?;
        let is_it = |it: &Tracked| {
            it.address() == object.address().addr()
                && it.ty.is_some_and(|it| it.is_a(object.ty()))
                && it.peer().is_some()
        };
        let own = self.tracked().filter(|it| is_it(it)).cloned();
        own.or_else(|| Tracked::find(object.address().addr(), is_it))?.peer()
    }

    /// Takes over whatever `other`, a newer handle of the same object, owns of it.
    pub fn absorb(&self, other: Handle) {
        let (Some(ours), Some(theirs)) = (self.tracked(), other.track()) else { return };
        if Rc::ptr_eq(ours, theirs) || ours.has_content() {
            return;
        }
        if let Some(share) = other.handover.share.get() {
            ours.give_up(Content::Share(share.clone()));
            self.handover.share.get_or_init(|| share.clone());
        } else if other.is_owner() && ours.has_object.get() {
            theirs.give_up(Content::Nothing);
            ours.reclaim();
        }
    }

    /// Whether the library, or another handle, may use the object after this handle has gone.
    pub fn may_outlive_handle(&self) -> bool {
        self.tracked()
            .is_some_and(|it| !it.is_gone() && (it.has_escaped.get() || it.handles.get() > 1))
    }

    /// Call it once its peer has been parked. That may destroy the object, and drop the peer, at once.
    pub fn note_parked(&self) {
        if let Some(tracked) = self.tracked().cloned() {
            tracked.mark_escaped();
            tracked.note_idle();
        }
    }

    /// The handle, as [`super::collect_cycles`] wants it. `None` if nothing but its own end is at stake.
    pub fn unreachable(&self) -> Option<Unreachable> {
        self.tracked().cloned().map(Unreachable)
    }
}

/// The peer of the object at `address`.
pub fn at_address(address: *mut u8) -> Option<Rc<dyn Peer>> {
    has_peers().then(|| Tracked::find(address.addr(), |it| it.peer().is_some()))??.peer()
}

/// Tells the handles that C++ has destroyed an object of a subclass. Any thread may call it.
pub fn note_destroyed(object: *mut u8) {
    super::gc::note_freed(object.addr()..object.addr() + 1);
}

/// Releases the parked peers whose objects C++ has destroyed on another thread.
pub fn release_peers(_: Permit) {
    collect_soon();
}
