package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmChannel;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Verbs;
import dev.hawser.internal.owner.DeferredCloser;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One search of the host's devices for the port that serves an address. It loads the libraries, opens devices and
 * queries their firmware, all of which can take seconds. It uses none of the loop's state, so any thread can run it. It
 * keeps the chosen device and an RDMA-CM channel open only if the loop needs them and does not have them yet.
 */
final class DeviceScan {
    private final Fabric fabric;
    private final PortQuery query;
    private final Set<String> openOnLoop;
    private final boolean loopHasCm;

    private @Nullable List<String> names;
    private PortChooser.@Nullable Choice choice;
    private @Nullable DeviceContext context;
    private @Nullable CmChannel cmChannel;

    DeviceScan(Fabric fabric, PortQuery query, Set<String> openOnLoop, boolean loopHasCm) {
        this.fabric = fabric;
        this.query = query;
        this.openOnLoop = openOnLoop;
        this.loopHasCm = loopHasCm;
    }

    /** Runs the search. The caller must call {@link #discard} afterwards, even if this throws. */
    void run() throws RdmaUnavailableException, FabricException {
        Verbs verbs = loadVerbs();
        List<String> candidates = listDevices(verbs);
        PortChooser chooser = new PortChooser(query, fabric.interfaceOf(query.address()));
        for (String name : candidates) {
            if (!chooser.isSure()) {
                consider(verbs, name, chooser);
            }
        }
        DeviceContext best = context;
        if (best == null) {
            throw chooser.nothingFits();
        }
        choice = chooser.choose(best);
        if (query.needsCm(best.info()) && !loopHasCm) {
            cmChannel = verbs.openCmChannel();
        }
        if (openOnLoop.contains(best.info().name())) {
            DeferredCloser.closeOrReport(Objects.requireNonNull(takeContext()));
        }
    }

    /** Returns the names of the host's devices, or null if the scan failed before it listed them. */
    @Nullable
    List<String> names() {
        return names;
    }

    PortChooser.Choice choice() {
        return Objects.requireNonNull(choice);
    }

    /** Passes ownership of the chosen device's context to the caller. Returns null if the loop had that device open. */
    @Nullable
    DeviceContext takeContext() {
        DeviceContext taken = context;
        context = null;
        return taken;
    }

    @Nullable
    CmChannel takeCmChannel() {
        CmChannel taken = cmChannel;
        cmChannel = null;
        return taken;
    }

    /** Closes the context and the RDMA-CM channel, unless they have been taken. */
    void discard() {
        CmChannel channel = takeCmChannel();
        if (channel != null) {
            DeferredCloser.closeOrReport(channel);
        }
        DeviceContext device = takeContext();
        if (device != null) {
            DeferredCloser.closeOrReport(device);
        }
    }

    private Verbs loadVerbs() throws RdmaUnavailableException {
        try {
            return fabric.verbs();
        } catch (FabricException e) {
            throw new RdmaUnavailableException(
                    "RDMA is not available: " + e.getMessage(), true, RdmaUnavailableException.isShortage(e));
        }
    }

    private List<String> listDevices(Verbs verbs) throws RdmaUnavailableException {
        List<String> present;
        try {
            present = verbs.deviceNames();
        } catch (FabricException e) {
            throw new RdmaUnavailableException(
                    "no RDMA device was found: " + e.getMessage(),
                    e.errno() == Errno.ENOSYS,
                    RdmaUnavailableException.isShortage(e));
        }
        names = present;
        String wanted = query.device();
        if (present.isEmpty()) {
            throw new RdmaUnavailableException("no RDMA device was found", true);
        }
        if (!wanted.isEmpty() && !present.contains(wanted)) {
            throw new RdmaUnavailableException(
                    "there is no RDMA device " + wanted + "; the devices are " + present, true);
        }
        return wanted.isEmpty() ? present : List.of(wanted);
    }

    /** Opens a device and shows it to {@code chooser}. Only the device with the best port so far stays open. */
    private void consider(Verbs verbs, String name, PortChooser chooser) {
        DeviceContext spare;
        try {
            spare = verbs.open(name);
        } catch (FabricException e) {
            chooser.noteFailure(name, e);
            return;
        }
        try {
            if (chooser.consider(spare)) {
                DeviceContext former = context;
                context = spare;
                spare = former;
            }
        } finally {
            if (spare != null) {
                DeferredCloser.closeOrReport(spare);
            }
        }
    }
}
