package dev.hawser.bench;

import java.util.ArrayList;
import java.util.List;

/** One thing to measure, by Hawser and by each of its rivals. */
record Case(String name, String title, Resident.Test hawser, List<Rival> rivals) {
    /** A peer, and the target for Hawser's figure divided by the peer's; 0 if it is shown only for comparison. */
    record Rival(Contender contender, double targetRatio) {}

    Case(String name, String title, Resident.Test hawser, Rival... rivals) {
        this(name, title, hawser, List.of(rivals));
    }

    /** Returns Hawser, and then its rivals. */
    List<Contender> contenders() {
        List<Contender> all = new ArrayList<>(List.of(hawser));
        rivals.forEach(rival -> all.add(rival.contender()));
        return all;
    }

    List<Resident.Test> residentTests() {
        return contenders().stream()
                .filter(Resident.Test.class::isInstance)
                .map(Resident.Test.class::cast)
                .toList();
    }

    Case withoutUcx() {
        return new Case(
                name,
                title,
                hawser,
                rivals.stream()
                        .filter(rival -> !(rival.contender() instanceof Resident.Test test
                                && test.resident().needsUcx()))
                        .toList());
    }
}
