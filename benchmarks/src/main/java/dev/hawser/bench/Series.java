package dev.hawser.bench;

import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * One contender's runs of one case, with what the devices counted during them.
 *
 * @param extras the median of each further figure
 * @param rdmaPackets what the client's device sent and received
 * @param leastRdmaPackets how many that must be, if RDMA carried the data
 */
record Series(
        String name,
        List<Double> runs,
        Spread spread,
        Map<String, Double> extras,
        long rdmaPackets,
        long leastRdmaPackets,
        long rnrErrors) {
    /** A run that RDMA is known to have carried, if it was meant to. */
    record Run(Contender.Sample sample, long packets, long rnrErrors) {
        static Run of(Contender contender, Site site, Settings settings) throws IOException, InterruptedException {
            long packetsBefore = site.packets();
            long rnrBefore = site.rnrErrors();
            Contender.Sample sample = contender.run(site, settings);
            // The kernel serves a cached reading for 10 ms.
            Thread.sleep(20);
            long packets = site.packets() - packetsBefore;
            if (packets < sample.leastPackets()) {
                throw new IOException("RDMA did not carry the data of " + contender.name(site) + ": "
                        + site.client().device() + " counted " + packets + " packets, and it takes "
                        + sample.leastPackets());
            }
            return new Run(sample, packets, site.rnrErrors() - rnrBefore);
        }
    }

    static Series of(String name, List<Run> runs) {
        List<Contender.Sample> samples = runs.stream().map(Run::sample).toList();
        List<Double> values = samples.stream().map(Contender.Sample::value).toList();
        Map<String, Double> extras = new LinkedHashMap<>();
        for (String key : samples.getFirst().extras().keySet()) {
            extras.put(
                    key,
                    Spread.of(samples.stream()
                                    .map(sample -> sample.extras().getOrDefault(key, Double.NaN))
                                    .toList())
                            .median());
        }
        return new Series(
                name,
                values,
                Spread.of(values),
                extras,
                runs.stream().mapToLong(Run::packets).sum(),
                samples.stream().mapToLong(Contender.Sample::leastPackets).sum(),
                runs.stream().mapToLong(Run::rnrErrors).sum());
    }
}
