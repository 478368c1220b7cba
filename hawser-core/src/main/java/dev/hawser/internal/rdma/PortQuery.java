package dev.hawser.internal.rdma;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.PagingMode;
import dev.hawser.SetupMode;
import dev.hawser.internal.fabric.DeviceInfo;
import java.net.InetAddress;

/** Everything that decides which port serves a local address. Equal queries share one cached answer. */
record PortQuery(
        InetAddress address,
        String device,
        int port,
        int gidIndex,
        int partitionKey,
        boolean pagingRequired,
        boolean directOnly,
        boolean cmAsked) {
    static PortQuery of(InetAddress address, Options options, boolean cmAsked) {
        return new PortQuery(
                address,
                options.get(Option.DEVICE),
                options.get(Option.DEVICE_PORT),
                options.get(Option.GID_INDEX),
                options.get(Option.PARTITION_KEY),
                options.get(Option.ON_DEMAND_PAGING) == PagingMode.REQUIRED,
                options.get(Option.SETUP) == SetupMode.DIRECT,
                cmAsked);
    }

    boolean needsCm(DeviceInfo chosen) {
        return cmAsked || chosen.iwarp();
    }
}
