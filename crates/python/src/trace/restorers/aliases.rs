//! A place that the project's package also has under another name.
//!
//! ```python
//! from shop.mail import Mail as Mailer    # in the package
//! shop.Mailer.send = Mock()               # a change
//! shop.mail.Mail.send = saved             # its way back
//! ```

use super::Search;
use crate::heap::Place;
use crate::heap::shared::{Address, Part};
use crate::trace::Cause;

impl Search<'_, '_> {
    /// Whether the run writes to the place, or patches it, under another name.
    pub(super) fn by_another_name(&mut self) -> bool {
        if !self.trace.run.resolver.project.is_own_package(self.package()) {
            return false;
        }
        let run = &mut self.trace.run;
        let mut addresses: Vec<Address> = run.ledger.patched_places().cloned().collect();
        for write in run.steps.writes.values().flatten() {
            let Place { owner, key } = write.place;
            let Some(mut address) = run.heap.address_of(owner) else { continue };
            address.extend(key.map(|it| run.heap.part(it)));
            addresses.push(address);
        }
        if !addresses.iter().any(|it| self.is_another_name(it)) {
            return false;
        }
        let name = self.trace.run.heap.name_of_address(&self.address).parts.join(&b'.');
        self.trace.doubts(Cause::Write, name)
    }

    /// Whether an address is that of the changed place or of what holds it, by another name for that holder.
    pub(super) fn is_another_name(&self, other: &[Part]) -> bool {
        let Some((key, owner)) = other.split_last() else { return false };
        (1..self.address.len()).any(|end| {
            let (holder, own_key) = (&self.address[..end], &self.address[end]);
            let is_the_key = key == own_key || matches!(key, Part::Computed(_));
            is_the_key && self.are_two_names(holder, owner) || self.are_two_names(holder, other)
        })
    }

    /// Whether two addresses that end differently are one object. `covers` takes those that end alike for one.
    fn are_two_names(&self, one: &[Part], other: &[Part]) -> bool {
        if one.last() == other.last() || one.first() != other.first() {
            return false;
        }
        let run = &self.trace.run;
        let names = [one, other].map(|it| run.heap.name_of_address(it).parts);
        // A name stops short at a computed key.
        names[0].len() == one.len()
            && names[1].len() == other.len()
            && run.resolver.is_one_object(&names[0], &names[1])
    }
}
