package dev.hawser.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.IntStream;

/** Runs a case's contenders in turns, and keeps their runs. */
final class Turns {
    private final Case chosen;
    private final Site site;
    private final Settings settings;
    private final int repeats;

    /** Each has a run of every contender. */
    private final List<List<Series.Run>> turns = new ArrayList<>();

    Turns(Case chosen, Site site, Settings settings) {
        this.chosen = chosen;
        this.site = site;
        this.settings = settings;
        repeats = chosen.hawser().isTimed() ? settings.repeats() : 1;
    }

    /** Takes the turns of one start. */
    void take() throws IOException, InterruptedException {
        // Each start has another contender's JVMs up first, and so idle for longest.
        int start = turns.size() / repeats;
        List<Resident.Test> tests = new ArrayList<>(chosen.residentTests());
        Collections.rotate(tests, -start);
        for (Resident.Test test : tests) {
            test.resident().prepare(site, settings);
        }
        List<Contender> contenders = chosen.contenders();
        for (int repeat = 0; repeat < repeats; repeat++) {
            Series.Run[] runs = new Series.Run[contenders.size()];
            for (int i = 0; i < runs.length; i++) {
                // Each turn starts with another contender, so that none always follows the same one.
                int next = (start + repeat + i) % runs.length;
                runs[next] = Series.Run.of(contenders.get(next), site, settings);
                System.err.printf(
                        Locale.ROOT,
                        "%s %d/%d: %s %,.3f %s%n",
                        chosen.name(),
                        turns.size() + 1,
                        settings.starts() * repeats,
                        contenders.get(next).name(site),
                        runs[next].sample().value(),
                        chosen.hawser().metric().unit);
            }
            turns.add(List.of(runs));
        }
    }

    /** Returns nothing unless a start's turns have all been taken. */
    Optional<Comparison> comparison() {
        if (turns.size() < repeats) {
            return Optional.empty();
        }
        Metric metric = chosen.hawser().metric();
        Series hawser = series(0);
        List<Comparison.Against> peers = new ArrayList<>();
        for (Case.Rival rival : chosen.rivals()) {
            Series peer = series(1 + peers.size());
            Spread ratio = Spread.ofRatios(hawser.runs(), peer.runs());
            List<Double> byStart = IntStream.range(0, turns.size() / repeats)
                    .mapToObj(start -> Spread.ofRatios(runsOf(hawser, start), runsOf(peer, start))
                            .median())
                    .toList();
            double target = rival.targetRatio();
            boolean met = target == 0 || (metric.lowerIsBetter() ? ratio.median() <= target : ratio.median() >= target);
            peers.add(new Comparison.Against(peer, ratio, byStart, target, met));
        }
        return Optional.of(
                new Comparison(chosen.name(), chosen.title(), metric.unit, metric.lowerIsBetter(), hawser, peers));
    }

    private Series series(int contender) {
        return Series.of(
                chosen.contenders().get(contender).name(site),
                turns.stream().map(turn -> turn.get(contender)).toList());
    }

    private List<Double> runsOf(Series series, int start) {
        return series.runs().subList(start * repeats, (start + 1) * repeats);
    }
}
