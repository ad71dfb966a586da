//! The whole tree.

use polyloom_presburger::UnionSet;

use crate::check::{Filters, check};
use crate::{Kind, Node, Result};

/// An order of statement instances: a domain node and the subtree that schedules it.
///
/// A tree keeps these invariants, and a constructor or edit that would break one is an error:
/// - a band has a value for each instance that reaches it;
/// - the filters of a sequence or set select each such instance exactly once;
/// - contexts, guards, extensions and isolated sets have one dimension for each outer band member;
/// - an extension adds no instance that is there already.
///
/// As isl's reader does, [`str::parse`] lets filters overlap or leave instances out: an instance
/// runs once for each filter that selects it. A tree prints as isl's YAML.
///
/// ```
/// use polyloom_schedule_tree::ScheduleTree;
///
/// let tree: ScheduleTree = r#"
/// domain: "{ S[i] : 0 <= i < 4 }"
/// child:
///   schedule: "[{ S[i] -> [(-i)] }]"
/// "#.parse()?;
/// assert!(tree.flat_schedule()?.is_equal(&"{ S[i] -> [-i] : 0 <= i < 4 }".parse()?)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ScheduleTree {
    pub(crate) root: Node,
}

impl ScheduleTree {
    /// The tree in which `child` schedules `domain`.
    pub fn new(domain: UnionSet, child: Node) -> Result<Self> {
        check(&child, &domain, 0, 1, Filters::Partition).map_err(|fault| fault.error)?;
        Ok(Self { root: Node::new(Kind::Domain(domain), [child]) })
    }

    /// The tree that leaves `domain` unordered.
    pub fn from_domain(domain: UnionSet) -> Self {
        Self { root: Node::new(Kind::Domain(domain), [Node::leaf()]) }
    }

    /// The domain node.
    pub fn root(&self) -> &Node {
        &self.root
    }

    /// The instances, without those that extension or expansion nodes introduce.
    pub fn domain(&self) -> &UnionSet {
        match self.root.kind() {
            Kind::Domain(domain) => domain,
            _ => unreachable!("the root is a domain node"),
        }
    }
}
