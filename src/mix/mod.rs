//! What a passive observer of a mix network can infer about who wrote to whom, by the Bayesian
//! method of Troncoso and Danezis.
//!
//! A *round* is one flush of one mix. The observer sees every transmission, but not which input of a
//! round became which output. One such choice for every round is a *wiring*, and gives each message a
//! path. A wiring is as probable as the product of its paths' weights under the clients' [`Rules`].
//!
//! [`analyse`] is given the [`Observation`] alone. A sampler that began at the truth and got stuck
//! would look both certain and perfectly calibrated, so the truth has no way in.

mod analysis;
mod calibrate;
mod exact;
mod lengths;
mod network;
mod observation;
pub mod report;
mod rules;
mod sampler;
mod simulate;
mod weight;
mod wiring;

pub use analysis::{Analysis, Anonymity, Delivered, Link, LinkKind, Method, Quality, Sent, analyse};
pub use calibrate::{Bin, Calibration, Evaluation, Scores, calibrate};
pub use lengths::Lengths;
pub use observation::{Observation, Transmission};
pub use rules::Rules;
pub use sampler::{Convergence, Sampling};
pub use simulate::{Journey, Scenario, Simulation};

/// Fast, and gives the same numbers on every platform.
type Random = rand::rngs::Xoshiro256PlusPlus;

/// The generator for one numbered job of a run. Jobs with other names or numbers get unrelated ones.
fn random_for(seed: u64, job: &str, number: usize) -> Random {
    use sha2::Digest;
    rand::SeedableRng::from_seed(sha2::Sha256::digest(format!("{seed} {job} {number}")).into())
}
