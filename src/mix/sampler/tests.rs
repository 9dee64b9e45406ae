//! Checks each move's transition matrix on networks small enough to list every wiring.

use super::*;
use crate::mix::exact::for_each_wiring;
use crate::mix::{Rules, Scenario};

const TRIES: usize = 1500;
type Move = fn(&mut Chain);

fn single_swap(chain: &mut Chain) {
    let slot = chain.any_slot();
    chain.single_swap(slot);
}

fn exchange_segment(chain: &mut Chain) {
    let slot = chain.any_slot();
    chain.exchange_segment(slot);
}

const MOVES: [(&str, Move); 5] = [
    ("single swap", single_swap),
    ("segment", exchange_segment),
    ("multiple swap", |chain| chain.multiple_swap()),
    ("narrow detour", |chain| chain.detour(1)),
    ("wide detour", |chain| chain.detour(2)),
];

/// For each seed that gives 3 to 24 allowed wirings, a chain at each of them.
fn with_tiny_networks(length: &str, seeds: u64, mut check: impl FnMut(&[Chain])) {
    let rules = Rules { mixes: Some(4), threshold: Some(2), length: length.parse().ok(), ..Rules::default() };
    for seed in 0..seeds {
        let scenario = Scenario { rules: rules.clone(), messages: 6, ..Scenario::default() };
        let observation = scenario.simulate(seed).unwrap().observation;
        let network = Network::new(&observation).unwrap();
        let weights = Weights::new(&network, &observation.rules).unwrap();
        let mut chain = Chain::start(&network, &weights, false, random_for(seed, "test", 0)).unwrap();
        let mut allowed = Vec::new();
        for_each_wiring(&network, |wiring| {
            chain.wiring = wiring.clone();
            chain.score_all();
            if chain.scores.iter().all(|score| score.violations == 0) {
                allowed.push(chain.clone());
            }
        });
        if (3..=24).contains(&allowed.len()) {
            check(&allowed);
        }
    }
}

/// How often the move leads from each wiring to each other, in `tries` tries.
fn transitions(states: &[Chain], step: Move, tries: usize) -> Vec<Vec<f64>> {
    let row = |(number, state): (usize, &Chain)| {
        let mut counts = vec![0.0; states.len()];
        let mut chain = state.clone();
        chain.random = random_for(0, "row", number);
        for _ in 0..tries {
            step(&mut chain);
            counts
                [states.iter().position(|other| other.wiring == chain.wiring).expect("an allowed wiring")] +=
                1.0;
            chain.wiring.clone_from(&state.wiring);
            chain.scores.clone_from(&state.scores);
        }
        counts
    };
    states.iter().enumerate().map(row).collect()
}

fn is_connected(matrix: &[Vec<f64>]) -> bool {
    let mut reached = vec![0];
    for index in 0.. {
        let Some(&from) = reached.get(index) else { break };
        let new: Vec<_> =
            (0..matrix.len()).filter(|to| matrix[from][*to] > 0.0 && !reached.contains(to)).collect();
        reached.extend(new);
    }
    reached.len() == matrix.len()
}

#[test]
fn every_move_is_in_detailed_balance() {
    for (name, step) in MOVES {
        let (mut chi_square, mut pairs) = (0.0, 0.0);
        let mut add = |states: &[Chain]| {
            let matrix = transitions(states, step, TRIES);
            for (a, b) in (0..states.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
                // In balance, the crossings between two wirings divide as their weights do.
                let crossings = matrix[a][b] + matrix[b][a];
                let share = 1.0 / (1.0 + (states[a].log_weight() - states[b].log_weight()).exp());
                let variance = crossings * share * (1.0 - share);
                if variance >= 3.0 {
                    chi_square += (matrix[a][b] - crossings * share).powi(2) / variance;
                    pairs += 1.0;
                }
            }
        };
        with_tiny_networks("1:0.6,2:0.1,3:0.3", 30, &mut add);
        with_tiny_networks("3", 12, &mut add);
        assert!(
            pairs >= 30.0 && chi_square < pairs + 4.0 * f64::sqrt(2.0 * pairs),
            "{name}: {chi_square} over {pairs}"
        );
    }
}

#[test]
fn sweeps_join_the_islands_that_single_swaps_leave() {
    let mut with_islands = 0;
    with_tiny_networks("3", 60, |states| {
        with_islands += usize::from(!is_connected(&transitions(states, single_swap, 200)));
        assert!(is_connected(&transitions(states, |chain| chain.sweep(), 200)));
    });
    assert!(with_islands >= 3, "{with_islands}");
}
