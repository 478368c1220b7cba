package dev.hawser.bench;

import java.util.List;
import java.util.Map;

/** What {@code --models} compares: large messages on links that this host does not have. */
final class ModelCases {
    private static final int KIB = 1024;
    private static final int MIB = 1024 * KIB;
    private static final int GIGABITS = 400;

    /** What the simulated link could carry. */
    private record LinkRate() implements Contender {
        @Override
        public String name(Site site) {
            return "The link's rate";
        }

        @Override
        public Sample run(Site site, Settings settings) {
            return new Sample(Metric.BANDWIDTH.of(GIGABITS * 1e9 / Byte.SIZE, 1), 0, Map.of());
        }
    }

    private final Resident simulated = new Resident("Hawser, simulated", "simulated", Medium.TCP);
    private final Resident oneRail = new Resident("The same on one rail", "simulated", Medium.TCP);
    private final Resident engine = new Resident("Hawser's engine", "engine", Medium.TCP);
    private final Resident copy = new Resident("One copy", "engine", Medium.TCP);

    private ModelCases() {}

    static List<Case> all() {
        return new ModelCases().list();
    }

    private List<Case> list() {
        return List.of(
                inPlace("engine-1m", "1 MiB", MIB),
                inPlace("engine-16m", "16 MiB", 16 * MIB),
                link("link-64k", "64 KiB messages", "stream", 64 * KIB, 0.95),
                link("link-128k", "128 KiB messages", "stream", 128 * KIB, 0),
                link("link-1m", "1 MiB messages", "stream", MIB, 0.95),
                link("link-read", "1 MiB remote reads", "read", MIB, 0.95),
                rails("rails-64k", "64 KiB messages", "stream", 64 * KIB, GIGABITS),
                rails("rails-1m", "1 MiB messages", "stream", MIB, GIGABITS),
                rails("rails-read", "1 MiB remote reads", "read", MIB, GIGABITS),
                rails("rails-write", "1 MiB remote writes", "write", MIB, GIGABITS),
                rails("uneven-64k", "64 KiB messages", "stream", 64 * KIB, GIGABITS / 2),
                rails("uneven-1m", "1 MiB messages", "stream", MIB, GIGABITS / 2),
                rails("uneven-read", "1 MiB remote reads", "read", MIB, GIGABITS / 2),
                new Case("pinned", "Opening 10,000 connections", simulated.test("crowd", 10_000, Metric.EACH)));
    }

    private Case inPlace(String name, String label, int size) {
        return new Case(
                name,
                "Engine: " + label + " in place",
                engine.test("large", size, Metric.COST),
                new Case.Rival(copy.test("copy", size, Metric.COST), 0.1));
    }

    private Case link(String name, String label, String test, int size, double target) {
        return new Case(
                name,
                "One rail: " + label,
                simulated.test(test + "@" + GIGABITS, size, Metric.BANDWIDTH),
                new Case.Rival(new LinkRate(), target));
    }

    private Case rails(String name, String label, String test, int size, int secondGigabits) {
        boolean even = secondGigabits == GIGABITS;
        return new Case(
                name,
                (even ? "Two rails: " : "One slow: ") + label,
                simulated.test(test + "@" + GIGABITS + "@" + secondGigabits, size, Metric.BANDWIDTH),
                new Case.Rival(oneRail.test(test + "@" + GIGABITS, size, Metric.BANDWIDTH), even ? 1.9 : 1.4));
    }
}
