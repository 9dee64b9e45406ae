//! Sampled probabilities against enumerated ones.

use std::collections::BTreeMap;

use trackhound::mix::{Analysis, LinkKind, Method, Observation, Quality, Rules, Sampling, Scenario, analyse};

const CONSTRAINTS: u32 = 8;

/// A small network with the constraints whose bits are set, and whether to sample it with labels.
fn network(bits: u32) -> (Observation, bool) {
    let has = |bit: u32| bits >> bit & 1 == 1;
    let rules = Rules {
        mixes: Some(4),
        receivers: Some(4),
        threshold: Some(2 + (bits.count_ones() % 2) as usize),
        length: ["1-3", "3", "1:0.6,2:0.1,3:0.3", "2-3"][bits as usize % 4].parse().ok(),
        repeats: has(2),
        non_compliant: if has(3) { 0.2 } else { 0.0 },
        non_compliant_length: "1-5".parse().ok(),
        ..Rules::default()
    };
    let mut scenario = Scenario {
        rules,
        senders: Some(4),
        known_mixes: has(4).then(|| "3-4".parse().unwrap()),
        contacts: has(5).then_some(2),
        pool: usize::from(has(6)),
        messages: 20,
        ..Scenario::default()
    };
    // The longest run of this seed that has at most 20,000 hidden states.
    let mut observation = loop {
        let observation = scenario.simulate(bits.into()).unwrap().observation;
        let mut sizes = BTreeMap::new();
        let mut states = 1.0;
        for sent in observation.transmissions.iter().filter(|sent| sent.from_round.is_some()) {
            states *=
                *sizes.entry((&sent.from, sent.from_round)).and_modify(|size| *size += 1.0).or_insert(1.0);
        }
        if states <= 20_000.0 {
            break observation;
        }
        scenario.messages -= 1;
    };
    if has(7) {
        observation.transmissions[0].from = None;
    }
    (observation, has(3) && bits.is_multiple_of(3))
}

fn links(analysis: &Analysis, kind: LinkKind) -> BTreeMap<String, [f64; 3]> {
    let name = |link: &trackhound::mix::Link| {
        format!("{:?}", (link.message, link.sender, link.output, link.receiver))
    };
    analysis.links(kind).map(|link| (name(&link), [link.probability, link.low, link.high])).collect()
}

#[test]
fn sampler_matches_enumeration_under_every_combination_of_constraints() {
    let (mut uncertain, mut covered) = (0.0, 0.0);
    for bits in 0..1 << CONSTRAINTS {
        let (observation, labelled) = network(bits);
        let sampling = Sampling { samples: Some(4000), labelled, seed: bits.into(), ..Sampling::default() };
        let exact = analyse(observation.clone(), &Method::Exact, &|_| ()).unwrap();
        let sampled = analyse(observation, &Method::Sampled(sampling), &|_| ()).unwrap();
        let Quality::Sampled(run) = &sampled.quality else { panic!("not sampled") };
        assert!(run.converged, "{bits:08b}");
        // Five standard errors of a probability of one half.
        let tolerance = 2.5 / run.least_effective_samples.sqrt();

        let kind = if bits % 16 == bits / 16 { LinkKind::Users } else { LinkKind::Outputs };
        let (wanted, found) = (links(&exact, kind), links(&sampled, kind));
        assert!(found.iter().all(|(name, link)| link[0] == 0.0 || wanted[name][0] > 0.0), "{bits:08b}");
        for (name, [truth, ..]) in wanted {
            let [estimate, low, high] = found.get(&name).copied().unwrap_or_default();
            assert!((estimate - truth).abs() < tolerance, "{bits:08b} {name}: {estimate} for {truth}");
            if (0.01..0.99).contains(&truth) {
                uncertain += 1.0;
                covered += f64::from((low..=high).contains(&truth));
            }
        }
        for (wanted, found) in exact.sent.iter().zip(&sampled.sent) {
            assert!(
                (wanted.non_compliant - found.non_compliant).abs() < 0.08,
                "{bits:08b} {wanted:?} {found:?}"
            );
        }
    }
    println!("{covered} of {uncertain} intervals hold the exact value");
    assert!(uncertain > 3000.0 && (0.93..0.98).contains(&(covered / uncertain)), "{covered} of {uncertain}");
}
