//! The recipes that compete for one region at one list of sizes, and the rules by which one wins.

use std::fmt;
use std::time::Duration;

use polyloom_optimizer::{Estimates, SOURCE, Winner};

use super::probe::Calls;

/// The share of the time that a recipe must save to replace the cost model's choice. Less may be noise.
const MARGIN: f64 = 0.04;
/// A recipe whose best time is this many times that of another is not run again.
const HOPELESS: f64 = 2.0;

#[derive(Clone, Debug)]
pub struct Contender {
    pub recipe: String,
    /// For each round in which its code ran, the seconds of a call.
    times: Vec<f64>,
}

impl Contender {
    pub fn new(recipe: &str) -> Self {
        Self { recipe: recipe.to_owned(), times: Vec::new() }
    }

    pub fn record(&mut self, calls: Calls) {
        self.times.push(calls.nanoseconds as f64 / 1e9 / calls.count as f64);
        self.times.sort_by(f64::total_cmp);
    }

    fn median(&self) -> Option<f64> {
        self.times.get(self.times.len() / 2).copied()
    }

    /// One lucky run gives the best time, and a busy spell moves the median, so both must agree.
    pub fn beats(&self, other: &Self) -> bool {
        let pairs = [
            self.times.first().copied().zip(other.times.first().copied()),
            self.median().zip(other.median()),
        ];
        pairs.iter().all(|pair| pair.is_some_and(|(own, others)| own < (1.0 - MARGIN) * others))
    }
}

/// The times of some recipes for one region at one list of sizes. It prints as a table.
///
/// See [`Tuner`](crate::driver::Tuner) for an example.
#[derive(Clone, Debug)]
pub struct Contest {
    /// Such as `a.c:12`.
    pub(super) place: String,
    /// The number of the probe, and the values of its sizes.
    pub(super) key: (usize, Vec<i64>),
    pub(super) size_names: Vec<String>,
    /// The cost model's choice, and then its challengers.
    pub(super) contenders: Vec<Contender>,
    /// The position of the one that is stored.
    pub(super) leader: usize,
}

/// The cost model's choice, the source, and then the cheapest recipes, until there are `count` recipes.
pub fn shortlist(chosen: &str, estimates: &Estimates, count: usize) -> Vec<Contender> {
    let mut others: Vec<_> =
        estimates.cycles.iter().filter(|one| one.0 != chosen && one.0 != SOURCE).collect();
    others.sort_by(|a, b| a.1.total_cmp(&b.1));
    let first: &[&str] = if chosen == SOURCE { &[SOURCE] } else { &[chosen, SOURCE] };
    let names = first.iter().copied().chain(others.iter().map(|one| one.0.as_str()));
    names.take(count + 1).map(Contender::new).collect()
}

impl Contest {
    /// What is stored.
    pub fn winner(&self) -> Winner {
        self.won_by(self.leader)
    }

    /// The contender at a position as a winner, or the cost model's choice if there are fewer.
    pub(super) fn won_by(&self, position: usize) -> Winner {
        let sizes = self.size_names.iter().cloned().zip(self.key.1.iter().copied());
        Winner::new(sizes.collect(), &self.contenders.get(position).unwrap_or(&self.contenders[0]).recipe)
    }

    /// Whether a contender that has had a round could still win.
    pub(super) fn is_open_to(&self, position: usize) -> bool {
        let best = self.contenders.iter().filter_map(|one| one.times.first().copied()).reduce(f64::min);
        let own = self.contenders.get(position).and_then(|one| one.times.first());
        own.zip(best).is_some_and(|(own, best)| *own < HOPELESS * best)
    }

    /// Makes the fastest of those that beat the cost model's choice the leader.
    pub(super) fn decide(&mut self) {
        let ahead = self.contenders.iter().enumerate().filter(|(_, one)| one.beats(&self.contenders[0]));
        let medians = ahead.filter_map(|(position, one)| Some((position, one.median()?)));
        self.leader = medians.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |fastest| fastest.0);
    }
}

impl fmt::Display for Contest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}{}", self.place, self.winner().describe_sizes())?;
        for (position, contender) in self.contenders.iter().enumerate() {
            let time = contender.median().map(|seconds| format!("{:.2?}", Duration::from_secs_f64(seconds)));
            let role = match (position, position == self.leader) {
                (0, true) => "  the cost model's choice, kept",
                (0, false) => "  the cost model's choice",
                (_, true) => "  the winner",
                _ => "",
            };
            writeln!(f, "  {:<14}{:>12}{role}", contender.recipe, time.as_deref().unwrap_or("did not run"))?;
        }
        Ok(())
    }
}

#[test]
fn only_a_clear_lead_replaces_the_cost_model_s_choice() {
    let decided = |rounds: &[&[i64]]| {
        let contender = |times: &&[i64]| {
            let mut contender = Contender::new("");
            times
                .iter()
                .for_each(|time| contender.record(Calls { count: 1, declined: 0, nanoseconds: *time }));
            contender
        };
        let (place, key, size_names) = Default::default();
        let contenders = rounds.iter().map(contender).collect();
        let mut contest = Contest { place, key, size_names, contenders, leader: 0 };
        contest.decide();
        contest
    };
    let usual = &[100, 101, 102][..];
    assert_eq!(decided(&[usual, &[98, 99, 100]]).leader, 0, "within the noise");
    assert_eq!(decided(&[usual, &[60, 110, 111]]).leader, 0, "one lucky run");
    assert_eq!(decided(&[&[100, 150, 160], &[101, 102, 103]]).leader, 0, "a busy spell");
    assert_eq!(decided(&[&[], &[1, 1, 1]]).leader, 0, "nothing to compare with");
    let contest = decided(&[usual, &[900], &[90, 91, 92], &[], &[80, 81, 200]]);
    assert_eq!(contest.leader, 4);
    assert_eq!([1, 2, 3, 5].map(|position| contest.is_open_to(position)), [false, true, false, false]);
}
