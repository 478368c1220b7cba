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
        List<Contender> contenders = new ArrayList<>(List.of(chosen.hawser()));
        chosen.rivals().forEach(rival -> contenders.add(rival.contender()));
        List<List<Series.Run>> runs = contenders.stream()
                .<List<Series.Run>>map(_ -> new ArrayList<>())
                .toList();
        Metric metric = chosen.metric();
        for (int turn = 0; turn < settings.repeats(); turn++) {
            for (int i = 0; i < contenders.size(); i++) {
                // Each turn starts with another contender, so that none always follows the same one.
                int next = (turn + i) % contenders.size();
                Series.Run run = Series.Run.of(contenders.get(next), site, settings);
                runs.get(next).add(run);
                System.err.printf(
                        Locale.ROOT,
                        "%s %d/%d: %s %,.1f %s%n",
                        chosen.name(),
                        turn + 1,
                        settings.repeats(),
                        contenders.get(next).name(),
                        run.sample().value(),
                        metric.unit);
            }
        }

        Series hawser = Series.of(chosen.hawser().name(), runs.getFirst());
        List<Against> peers = new ArrayList<>();
        for (Case.Rival rival : chosen.rivals()) {
            Series peer = Series.of(rival.contender().name(), runs.get(1 + peers.size()));
            Spread ratio = Spread.ofRatios(hawser.runs(), peer.runs());
            double target = rival.targetRatio();
            peers.add(new Against(
                    peer, ratio, target, metric.lowerIsBetter() ? ratio.median() <= target : ratio.median() >= target));
        }
        return new Comparison(chosen.name(), chosen.title(), metric.unit, metric.lowerIsBetter(), hawser, peers);
    }
}
