package dev.hawser.internal.rdma;

import dev.hawser.Option;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.Errno;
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
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Chooses the device, port and GID for a local IP address, from the devices' current port and GID tables. */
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

    /** The chosen port. {@code exact} says that the port is known to have the address, as opposed to being a guess. */
    record Choice(String device, PortInfo port, GidEntry gid, int partitionIndex, boolean exact) {}

    private record Candidate(PortInfo port, GidEntry gid, Fit fit) {}

    private static final Comparator<Candidate> BEST_FIRST = Comparator.comparing(Candidate::fit)
            .thenComparing(candidate -> candidate.gid().type() != GidEntry.Type.ROCE_V2)
            .thenComparing(candidate -> !candidate.gid().gid().isIpv4());

    private final PortQuery query;
    private final InetAddress address;
    private final Optional<NetInterface> nic;

    /** Why devices and ports could not be used, for the error message if no port fits. */
    private final List<String> problems = new ArrayList<>();

    private @Nullable Candidate best;
    private boolean mayChange;
    private boolean shortage;

    PortChooser(PortQuery query, Optional<NetInterface> nic) {
        this.query = query;
        this.address = query.address();
        this.nic = nic;
        // A missing interface may appear later, or may only have been unreadable this time.
        this.mayChange = nic.isEmpty();
    }

    /**
     * Records a device or port that could not be read. A denied or missing device counts as a lasting failure, since a
     * container sees devices that it will never be allowed to open.
     */
    void noteFailure(String what, FabricException error) {
        problems.add(what + ": " + error.getMessage());
        mayChange |= error.errno() != Errno.EACCES && error.errno() != Errno.EPERM && error.errno() != Errno.ENOENT;
        shortage |= RdmaUnavailableException.isShortage(error);
    }

    /** Examines a device's ports, and returns whether one of them is the best so far. */
    @SuppressWarnings("ReferenceEquality")
    boolean consider(DeviceContext context) {
        DeviceInfo device = context.info();
        if (query.pagingRequired() && !device.onDemandPaging()) {
            problems.add(
                    device.name() + " lacks implicit on-demand paging, which the option on-demand-paging requires");
            return false;
        }
        Candidate before = best;
        for (int number = 1; number <= device.ports(); number++) {
            if (query.port() == 0 || query.port() == number) {
                try {
                    consider(context, context.queryPort(number));
                } catch (FabricException e) {
                    noteFailure(device.name() + " port " + number, e);
                }
            }
        }
        return best != before;
    }

    /** Returns whether no further device could fit better. */
    boolean isSure() {
        return best != null
                && best.fit() == Fit.EXACT
                && (best.port().infiniband() || best.gid().type() == GidEntry.Type.ROCE_V2);
    }

    /** Completes the choice. {@code context} must be the last device for which {@link #consider} returned true. */
    Choice choose(DeviceContext context) throws RdmaUnavailableException, FabricException {
        Candidate chosen = Objects.requireNonNull(best);
        String name = context.info().name();
        if (query.directOnly() && context.info().iwarp()) {
            throw new RdmaUnavailableException(
                    "setup=direct cannot be done on " + name
                            + ", because iWARP connects only through RDMA-CM; set setup to auto or cm",
                    true);
        }
        return new Choice(
                name, chosen.port(), chosen.gid(), partitionIndex(context, chosen), chosen.fit() != Fit.GUESS);
    }

    RdmaUnavailableException nothingFits() {
        StringBuilder reason = new StringBuilder("no RDMA port serves the address " + Addresses.format(address));
        if (query.port() != 0) {
            reason.append(" with ").append(Option.DEVICE_PORT).append(' ').append(query.port());
        }
        if (query.gidIndex() >= 0) {
            reason.append(" with ").append(Option.GID_INDEX).append(' ').append(query.gidIndex());
        }
        if (!problems.isEmpty()) {
            reason.append(": ").append(String.join("; ", problems));
        }
        if (!shortage) {
            reason.append("; use the address of an RDMA interface, or set rdma-address");
        }
        return new RdmaUnavailableException(reason.toString(), !mayChange, shortage);
    }

    private void consider(DeviceContext context, PortInfo port) throws FabricException {
        String name = context.info().name() + " port " + port.number();
        if (!port.reliable()) {
            problems.add(name + " " + PortInfo.UNRELIABLE);
            return;
        }
        boolean couldServe = false;
        for (GidEntry gid : context.queryGids(port.number())) {
            Candidate candidate = new Candidate(port, gid, fit(context.info(), port, gid));
            boolean fits = candidate.fit() != Fit.NONE && (query.gidIndex() < 0 || query.gidIndex() == gid.index());
            // A port that is down may have lost the address's GID, but its default GID still names the interface.
            couldServe |= fits || isOnInterface(gid);
            if (fits && port.active() && (best == null || BEST_FIRST.compare(candidate, best) < 0)) {
                best = candidate;
            }
        }
        if (!port.active() && (couldServe || isDeviceOrGidConfigured())) {
            problems.add(name + " is down");
            mayChange = true;
        }
    }

    private boolean isOnInterface(GidEntry entry) {
        return nic.isPresent() && nic.get().index() == entry.interfaceIndex();
    }

    private boolean isDeviceOrGidConfigured() {
        return !query.device().isEmpty() || query.gidIndex() >= 0;
    }

    private Fit fit(DeviceInfo device, PortInfo port, GidEntry entry) {
        String hardware = nic.map(NetInterface::hardwareAddress).orElse("");
        boolean sameInterface = isOnInterface(entry);
        if (port.infiniband()) {
            // An IPoIB hardware address ends in its port's GUID. Without IPoIB, any port may reach the peer's LID.
            if (hardware.length() == IPOIB_ADDRESS_DIGITS) {
                if (hardware.endsWith(HexFormat.of().toHexDigits(entry.gid().id()))) {
                    return Fit.EXACT;
                }
            } else if (!address.isLoopbackAddress()) {
                return Fit.GUESS;
            }
        } else if (device.iwarp()) {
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
        return isDeviceOrGidConfigured() ? Fit.GUESS : Fit.NONE;
    }

    /**
     * Returns the index of the partition key. If the option names no partition, this uses that of the IPoIB interface,
     * as RDMA-CM does.
     */
    private int partitionIndex(DeviceContext context, Candidate chosen)
            throws RdmaUnavailableException, FabricException {
        int key = query.partitionKey();
        if (key == 0 && chosen.port().infiniband() && chosen.fit() == Fit.EXACT) {
            key = nic.map(NetInterface::partitionKey).orElse(0);
        }
        if (key == 0) {
            return 0;
        }
        List<Integer> keys = context.queryPartitionKeys(chosen.port().number());
        // A full member of a partition can talk to everyone in it, so that entry is preferred.
        int full = keys.indexOf(key | FULL_MEMBER);
        int index = full >= 0 ? full : keys.indexOf(key & ~FULL_MEMBER);
        if (index < 0) {
            throw new RdmaUnavailableException(
                    context.info().name() + " port " + chosen.port().number() + " is not in partition 0x"
                            + Integer.toHexString(key),
                    false);
        }
        return index;
    }
}
