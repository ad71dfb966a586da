//! The file in which `polyloom tune` keeps its winners, and the rules for when one still holds.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::hash::Hasher;
use std::path::Path;
use std::sync::Arc;

use polyloom_optimizer::Winner;
use polyloom_presburger::Location;
use polyloom_scop::c::Model;
use polyloom_scop::json::Document;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::{Error, Note, Result};

/// Of the file.
const VERSION: u32 = 1;
/// Another release makes other code from a recipe of the same name.
const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// The most winners for one region, target and build. Each adds a test to the generated code.
const MAX_WINNERS: usize = 64;
/// Generated code declines larger parameters.
pub(crate) const MAX_SIZE: u64 = 1 << 40;

/// The recipes that were fastest when they were timed. It prints as the TOML that [`parse`](Self::parse) reads.
///
/// ```
/// use polyloom::{Options, Target, Tuned};
///
/// let mut options = Options::new(Target::native());
/// options.tuned = Tuned::parse("tuned.toml", "version = 1")?;
///
/// let error = Tuned::parse("tuned.toml", "version = 7").unwrap_err();
/// assert_eq!(error.to_string(), "tuned.toml:1:11: only version 1 is known");
/// # Ok::<(), polyloom::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Tuned(Arc<Vec<Entry>>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    /// With `function`, only tells that a region has changed. One that has moved keeps its winners.
    file: String,
    function: String,
    model: String,
    target: String,
    build: String,
    release: String,
    recipe: String,
    sizes: BTreeMap<String, i64>,
}

impl Entry {
    /// What a time depends on, besides the sizes.
    fn circumstances(&self) -> [&str; 4] {
        [&self.model, &self.target, &self.build, &self.release]
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File<E> {
    version: u32,
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    winner: Vec<E>,
}

/// A region as it is built now: an entry that lacks only a recipe and sizes.
#[derive(Clone, Debug)]
pub(crate) struct Subject(Entry);

/// Unlike the standard library's, this digest is the same in every build of polyloom.
fn digest(text: &str) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(text.as_bytes());
    format!("{:016x}", hasher.finish())
}

/// The text of a model has no lines of the source, no comments and no macros.
pub(crate) fn fingerprint(model: &Model) -> String {
    let tiles = model.scop.hand_tiled.as_ref().map(|program| program.schedule.to_string());
    digest(&format!("{}{}", Document::new("", model.scop.clone(), Vec::new()), tiles.unwrap_or_default()))
}

impl Subject {
    /// `options` follow the model's build.
    pub fn new(
        file: &str,
        function: &str,
        model: &Model,
        options: &polyloom_optimizer::Options,
        contract: bool,
    ) -> Self {
        // Without a level in `$CC`, `opt` expects the strongest flags.
        let compiler = if model.build.is_clang { "clang" } else { "gcc" };
        let (level, bits) = (model.build.level.unwrap_or(3), options.compiler.vector_bits);
        let liberties = [
            (options.compiler.fuses || contract, ", fusing"),
            (options.reassociate, ", reassociation"),
            (options.parallel, ", threads"),
        ];
        let liberties: String = liberties.iter().filter(|one| one.0).map(|one| one.1).collect();
        Self(Entry {
            file: Path::new(file).file_name().unwrap_or_default().to_string_lossy().into_owned(),
            function: function.to_owned(),
            model: fingerprint(model),
            target: digest(&options.target.to_string()),
            build: format!("{compiler} -O{level}, {bits}-bit vectors{liberties}"),
            release: RELEASE.to_owned(),
            recipe: String::new(),
            sizes: BTreeMap::new(),
        })
    }

    /// Whether the two share their winners.
    pub fn is_like(&self, other: &Self) -> bool {
        self.0.circumstances() == other.0.circumstances()
    }
}

pub(crate) fn ignored(cause: &str) -> Note {
    Note::missed(format!("the tuned recipes are ignored: {cause}"))
}

impl Tuned {
    /// Reads the text of a file. Messages call it `name`.
    ///
    /// # Errors
    /// With the line, the column and the cause.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            version: Spanned<u32>,
        }
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let at = |offset: usize, cause: &str| {
            let location = Location::START.after(text.get(..offset).unwrap_or(text));
            Error::new(format!("{name}:{location}: {cause}"))
        };
        let located = |error: toml::de::Error| at(error.span().map_or(0, |span| span.start), error.message());
        // Another version may have other keys.
        let Head { version } = toml::from_str(text).map_err(located)?;
        if *version.get_ref() != VERSION {
            return Err(at(version.span().start, &format!("only version {VERSION} is known")));
        }
        let File::<Spanned<Entry>> { winner, .. } = toml::from_str(text).map_err(located)?;
        let mut seen: HashMap<_, HashSet<_>> = HashMap::new();
        for (start, entry) in winner.iter().map(|entry| (entry.span().start, entry.get_ref())) {
            let sizes = seen.entry(entry.circumstances()).or_default();
            if entry.sizes.values().any(|size| size.unsigned_abs() > MAX_SIZE) {
                return Err(at(start, "a size must be within 2^40 of zero"));
            } else if !sizes.insert(&entry.sizes) {
                return Err(at(start, "this region has a winner at these sizes already"));
            } else if sizes.len() > MAX_WINNERS {
                return Err(at(start, &format!("a region may have at most {MAX_WINNERS} winners")));
            }
        }
        Ok(Self(Arc::new(winner.into_iter().map(Spanned::into_inner).collect())))
    }

    /// Whether it has no winner.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the winners of `newer`. Each replaces one at the same sizes, or else the region's oldest if it has 64.
    pub fn update(&mut self, newer: &Self) {
        newer.0.iter().for_each(|entry| self.add(entry.clone()));
    }

    pub(crate) fn insert(&mut self, subject: &Subject, winner: Winner) {
        self.add(Entry { recipe: winner.recipe, sizes: winner.sizes, ..subject.0.clone() });
    }

    fn add(&mut self, new: Entry) {
        let entries = Arc::make_mut(&mut self.0);
        let rivals: Vec<usize> =
            (0..entries.len()).filter(|at| entries[*at].circumstances() == new.circumstances()).collect();
        if let Some(same) = rivals.iter().find(|at| entries[**at].sizes == new.sizes) {
            entries[*same] = new;
            return;
        }
        if rivals.len() == MAX_WINNERS {
            entries.remove(rivals[0]);
        }
        entries.push(new);
    }

    /// The winners that hold for a region. If there are none, but some were meant for it, the reason.
    /// `in_file` has the fingerprints of all regions in its file.
    pub(crate) fn winners(&self, subject: &Subject, in_file: &HashSet<String>) -> Result<Vec<Winner>, Note> {
        let Subject(now) = subject;
        let fitting = self.0.iter().filter(|entry| entry.circumstances() == now.circumstances());
        let winners: Vec<_> = fitting.map(|entry| Winner::new(entry.sizes.clone(), &entry.recipe)).collect();
        let foreign = self.0.iter().filter(|entry| entry.model == now.model);
        let nearest = foreign.max_by_key(|entry| (entry.release == now.release, entry.target == now.target));
        let is_stale = |entry: &Entry| {
            (&entry.file, &entry.function) == (&now.file, &now.function) && !in_file.contains(&entry.model)
        };
        let cause = match nearest {
            _ if !winners.is_empty() => return Ok(winners),
            Some(then) if then.release != now.release => format!("polyloom {} timed them", then.release),
            Some(then) if then.target != now.target => "they were timed for another target".to_owned(),
            Some(then) => {
                format!("they were timed with `{}`, and this build has `{}`", then.build, now.build)
            }
            None if self.0.iter().any(is_stale) => {
                format!("the loops of `{}` have changed since they were timed", now.function)
            }
            None => return Ok(winners),
        };
        Err(Note {
            help: Some("run `polyloom tune` with the flags of this build".to_owned()),
            ..ignored(&cause)
        })
    }
}

impl fmt::Display for Tuned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = File { version: VERSION, winner: self.0.iter().collect() };
        write!(f, "# Written by `polyloom tune`.\n{}", toml::to_string(&file).map_err(|_| fmt::Error)?)
    }
}

#[test]
fn a_region_keeps_its_newest_winners() {
    let text = "version = 1\n[[winner]]\nfile = 'a\"b.c'\nfunction = 'f'\nmodel = '1'\ntarget = '2'\nbuild = '3'\n\
                release = '4'\nrecipe = 'plain'\nsizes = { 'b - a' = 0 }";
    let mut tuned = Tuned::parse("a", text).unwrap();
    let subject = Subject(tuned.0[0].clone());
    for size in (1..=MAX_WINNERS as i64).chain([7]) {
        tuned.insert(&subject, Winner::new([("b - a".to_owned(), size)].into(), "blocked"));
    }
    let reread = Tuned::parse("a", &tuned.to_string()).unwrap();
    let winners = reread.winners(&subject, &HashSet::new()).unwrap();
    assert!(winners.iter().map(|winner| winner.sizes["b - a"]).eq(1..=MAX_WINNERS as i64));
    assert_eq!(reread.0[0].file, "a\"b.c");
}
