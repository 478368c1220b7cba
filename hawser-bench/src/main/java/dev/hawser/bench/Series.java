package dev.hawser.bench;

import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * One contender's runs of one case, with what the devices counted during them.
 *
 * @param extras the median of each further figure
 * @param rdmaPackets what the two devices received
 * @param leastRdmaPackets what they must have received, if RDMA carried the data
 */
record Series(
        String name,
        List<Double> runs,
        Spread spread,
        Map<String, Double> extras,
        long rdmaPackets,
        long leastRdmaPackets,
        long rnrErrors) {
    /** A run that RDMA is known to have carried. */
    record Run(Contender.Sample sample, long packets, long rnrErrors) {
        static Run of(Contender contender, Site site, Settings settings) throws IOException, InterruptedException {
            long packetsBefore = packets(site);
            long rnrBefore = rnrErrors(site);
            Contender.Sample sample = contender.run(site, settings);
            long packets = packets(site) - packetsBefore;
            if (packets < sample.leastPackets()) {
                throw new IOException("RDMA did not carry " + contender.name() + "'s data: the devices received "
                        + packets + " packets, and it takes " + sample.leastPackets());
            }
            return new Run(sample, packets, rnrErrors(site) - rnrBefore);
        }

        private static long packets(Site site) throws IOException {
            return site.server().counter("rcvd_pkts") + site.client().counter("rcvd_pkts");
        }

        private static long rnrErrors(Site site) throws IOException {
            return site.server().counter("rcvd_rnr_err") + site.client().counter("rcvd_rnr_err");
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
