package dev.hawser.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** A case's results. */
record Comparison(String name, String title, String unit, boolean lowerIsBetter, Series hawser, List<Against> peers) {
    /** A peer's figures, and Hawser's divided by them. */
    record Against(Series peer, Spread ratio, double targetRatio, boolean targetMet) {}

    static Comparison run(Case chosen, Site site, Settings settings) throws IOException, InterruptedException {
        List<Contender> contenders = chosen.contenders();
        for (Resident.Test test : chosen.residentTests()) {
            test.resident().prepare(site, settings);
        }
        int repeats = chosen.hawser().isTimed() ? settings.repeats() : 1;
        List<List<Series.Run>> runs = contenders.stream()
                .<List<Series.Run>>map(_ -> new ArrayList<>())
                .toList();
        Metric metric = chosen.hawser().metric();
        for (int turn = 0; turn < repeats; turn++) {
            for (int i = 0; i < contenders.size(); i++) {
                // Each turn starts with another contender, so that none always follows the same one.
                int next = (turn + i) % contenders.size();
                Series.Run run = Series.Run.of(contenders.get(next), site, settings);
                runs.get(next).add(run);
                System.err.printf(
                        Locale.ROOT,
                        "%s %d/%d: %s %,.3f %s%n",
                        chosen.name(),
                        turn + 1,
                        repeats,
                        contenders.get(next).name(site),
                        run.sample().value(),
                        metric.unit);
            }
        }

        Series hawser = Series.of(chosen.hawser().name(site), runs.getFirst());
        List<Against> peers = new ArrayList<>();
        for (Case.Rival rival : chosen.rivals()) {
            Series peer = Series.of(rival.contender().name(site), runs.get(1 + peers.size()));
            Spread ratio = Spread.ofRatios(hawser.runs(), peer.runs());
            double target = rival.targetRatio();
            peers.add(new Against(
                    peer,
                    ratio,
                    target,
                    target == 0 || (metric.lowerIsBetter() ? ratio.median() <= target : ratio.median() >= target)));
        }
        return new Comparison(chosen.name(), chosen.title(), metric.unit, metric.lowerIsBetter(), hawser, peers);
    }
}
