package dev.hawser.internal.rdma;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.PagingMode;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.fabric.GidEntry;
import dev.hawser.internal.fabric.NetInterface;
import dev.hawser.internal.fabric.PortInfo;
import dev.hawser.internal.text.Addresses;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;

/** Chooses the device, port and GID for a local IP address, from the tables as they are now. */
final class PortChooser {
    private static final int IPOIB_ADDRESS_DIGITS = 40;
    private static final int FULL_MEMBER = 0x8000;

    /** How well a GID fits the address, best first. */
    private enum Fit {
        EXACT,
        OTHER_INTERFACE,
        GUESS,
        NONE
    }

    private record Candidate(Device device, PortInfo port, GidEntry gid, Fit fit) {}

    private static final Comparator<Candidate> BEST_FIRST = Comparator.comparing(Candidate::fit)
            .thenComparing(candidate -> candidate.gid().type() != GidEntry.Type.ROCE_V2)
            .thenComparing(candidate -> !candidate.gid().gid().isIpv4());

    private final InetAddress address;
    private final Optional<NetInterface> nic;
    private final Options options;
    private final List<Candidate> candidates = new ArrayList<>();
    private final List<String> trouble = new ArrayList<>();

    PortChooser(InetAddress address, Optional<NetInterface> nic, Options options) {
        this.address = address;
        this.nic = nic;
        this.options = options;
    }

    /** Notes why a device or port is out of use, in case no other fits. */
    void note(String problem) {
        trouble.add(problem);
    }

    void consider(Device device) {
        if (options.get(Option.ON_DEMAND_PAGING) == PagingMode.REQUIRED
                && !device.info().onDemandPaging()) {
            note(device.info().name() + " lacks implicit on-demand paging, which the option on-demand-paging requires");
            return;
        }
        int only = options.get(Option.DEVICE_PORT);
        for (int number = 1; number <= device.info().ports(); number++) {
            if (only == 0 || only == number) {
                try {
                    consider(device, device.context().queryPort(number));
                } catch (FabricException e) {
                    note(device.info().name() + " port " + number + ": " + e.getMessage());
                }
            }
        }
    }

    LocalPort choose() throws Unavailable {
        Candidate best = candidates.stream().min(BEST_FIRST).orElseThrow(this::nothingFits);
        return new LocalPort(best.device(), best.port(), best.gid(), partitionIndex(best), best.fit() != Fit.GUESS);
    }

    private void consider(Device device, PortInfo port) throws FabricException {
        if (!port.active()) {
            note(device.info().name() + " port " + port.number() + " is down");
            return;
        }
        int only = options.get(Option.GID_INDEX);
        for (GidEntry gid : device.context().queryGids(port.number())) {
            Fit fit = fit(device, port, gid);
            if (fit != Fit.NONE && (only < 0 || only == gid.index())) {
                candidates.add(new Candidate(device, port, gid, fit));
            }
        }
    }

    private Fit fit(Device device, PortInfo port, GidEntry entry) {
        String hardware = nic.map(NetInterface::hardwareAddress).orElse("");
        boolean sameInterface = nic.isPresent() && nic.get().index() == entry.interfaceIndex();
        if (port.infiniband()) {
            // An IPoIB hardware address ends in its port's GUID. Without IPoIB, any port may reach the peer's LID.
            if (hardware.length() == IPOIB_ADDRESS_DIGITS) {
                if (hardware.endsWith(HexFormat.of().toHexDigits(entry.gid().id()))) {
                    return Fit.EXACT;
                }
            } else if (!address.isLoopbackAddress()) {
                return Fit.GUESS;
            }
        } else if (device.info().iwarp()) {
            if (sameInterface
                    || (!hardware.isEmpty()
                            && HexFormat.of().toHexDigits(entry.gid().prefix()).startsWith(hardware)
                            && !address.isLoopbackAddress())) {
                return Fit.EXACT;
            }
        } else if (entry.gid().equals(Gid.of(address))) {
            // RoCE lists the addresses of VLANs and bonds above a port as well as its own.
            return sameInterface ? Fit.EXACT : Fit.OTHER_INTERFACE;
        }
        boolean named = !options.get(Option.DEVICE).isEmpty() || options.get(Option.GID_INDEX) >= 0;
        return named ? Fit.GUESS : Fit.NONE;
    }

    private int partitionIndex(Candidate chosen) throws Unavailable {
        int key = options.get(Option.PARTITION_KEY);
        if (key == 0) {
            return 0;
        }
        String port = chosen.device().info().name() + " port " + chosen.port().number();
        try {
            List<Integer> keys =
                    chosen.device().context().queryPartitionKeys(chosen.port().number());
            // A full member of a partition can talk to everyone in it, so that entry is preferred.
            int full = keys.indexOf(key | FULL_MEMBER);
            int index = full >= 0 ? full : keys.indexOf(key & ~FULL_MEMBER);
            if (index < 0) {
                throw new Unavailable(port + " is not in partition 0x" + Integer.toHexString(key), false);
            }
            return index;
        } catch (FabricException e) {
            throw new Unavailable(port + ": " + e.getMessage(), false);
        }
    }

    private Unavailable nothingFits() {
        StringBuilder reason = new StringBuilder("no RDMA port serves the address " + Addresses.format(address));
        for (Option<Integer> option : List.of(Option.DEVICE_PORT, Option.GID_INDEX)) {
            if (!options.get(option).equals(option.defaultValue())) {
                reason.append(" with ").append(option).append(' ').append(options.get(option));
            }
        }
        reason.append(
                trouble.isEmpty()
                        ? "; use the address of an RDMA interface, or set rdma-address"
                        : ": " + String.join("; ", trouble));
        return new Unavailable(reason.toString(), trouble.isEmpty());
    }
}
