package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.PortInfo;
import dev.hawser.internal.fabric.Transition;
import org.jspecify.annotations.Nullable;

/** The ranges that a transition's attributes must keep to, whatever the port's tables hold at the moment. */
final class Attributes {
    private Attributes() {}

    /** Returns the rule that the transition breaks, or null. The port is the one chosen at INIT. */
    static @Nullable String brokenRule(Transition transition, Device device, int port) {
        int reads = device.profile().reads();
        if (device.profile().link() == Profile.Link.IWARP && transition instanceof Transition.ReadyToReceive) {
            return "iWARP connects only through RDMA-CM";
        }
        boolean inRange = switch (transition) {
            case Transition.Init init -> device.hasPort(init.port()) && init.partitionIndex() >= 0;
            case Transition.ReadyToReceive rtr ->
                Integer.bitCount(rtr.mtu()) == 1
                        && rtr.mtu() >= 256
                        && rtr.mtu() <= device.port(port).info().mtu()
                        && fits(rtr.remoteNumber(), 24)
                        && fits(rtr.remotePsn(), 24)
                        && fits(rtr.rnrTimer(), 5)
                        && rtr.readsServed() >= 0
                        && rtr.readsServed() <= reads
                        && suits(rtr.route(), device.port(port).info());
            case Transition.ReadyToSend rts ->
                fits(rts.psn(), 24)
                        && fits(rts.ackTimeout(), 5)
                        && fits(rts.retryCount(), 3)
                        && fits(rts.rnrRetryCount(), 3)
                        && rts.readsIssued() >= 0
                        && rts.readsIssued() <= reads;
            case Transition.Fail _ -> true;
        };
        return inRange ? null : transition + " does not suit the device or its port";
    }

    private static boolean suits(Transition.Route route, PortInfo port) {
        return route.port() == port.number()
                && fits(route.serviceLevel(), 4)
                && fits(route.remoteLid(), 16)
                && (route.global()
                        ? fits(route.hopLimit(), 8) && fits(route.trafficClass(), 8) && fits(route.flowLabel(), 20)
                        : port.infiniband() && !port.grhRequired());
    }

    private static boolean fits(int value, int bits) {
        return value >>> bits == 0;
    }
}
