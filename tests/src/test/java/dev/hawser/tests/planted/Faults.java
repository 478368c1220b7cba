package dev.hawser.tests.planted;

import java.util.List;

/** The faults that the simulator's tests must catch. */
final class Faults {
    private Faults() {}

    static List<Fault> all() {
        return List.of(
                after("TCP is no longer watched after the upgrade", "connection/PathPolicy", "void onRailUp() {", """
                        paths.tcp().ifPresent(tcp -> tcp.path().children(dev.hawser.internal.owner.HandleOwner.class).forEach(socket -> {
                            try { socket.unwatch(); } catch (Exception e) { throw new IllegalStateException(e); }
                        }));"""),
                after(
                        "a failed transition harms the whole device",
                        "rdma/QueuePair",
                        "handle().modify(transition); } catch (FabricException e) {",
                        "device.fail(e.getMessage());"),
                after(
                        "the hello must arrive in one read",
                        "handshake/Handshake",
                        "filled += count;",
                        "if (filled < frameStart + Frames.HEADER) { throw new Violation(\"a short hello\"); }"),
                new Fault(
                        "close has no deadline",
                        "connection/ConnectionState",
                        "deadline.after(closeTimeoutNs()); streams.shut(",
                        "streams.shut("),
                new Fault(
                        "a queue pair that never connected is not destroyed",
                        "rdma/QueuePair",
                        "if (handle != null) { handle.close(); }",
                        "if (handle != null && wasConnected) { handle.close(); }"),
                new Fault(
                        "a stream's end stays in its socket",
                        "path/WakeModerator",
                        "gathering = false; } setMark(OFF);",
                        "gathering = false; }"),
                without("a send buffer is reused before its completion", "rdma/MessageQueuePair", "sends.hold(body);"),
                new Fault(
                        "no poll follows arming",
                        "loop/Loop",
                        "source.arm() && pollSources() > 0",
                        "source.arm() && false"),
                without("nothing is sent again after failover", "connection/Paths", "streams.rewind();"),
                without(
                        "a completion queue is not armed again after its event",
                        "rdma/CompletionQueues",
                        "all.get(i).notified(notified);"),
                new Fault(
                        "a link whose path died during the handshake keeps its hold on the port",
                        "peer/PeerState",
                        "if (!wasUp) { retryAfter(cause);",
                        """
if (!wasUp && attempt.connection.isPresent()) {
    children(PortShare.class).forEach(hold -> hold.moveTo(node.links()));
}
if (!wasUp) { retryAfter(cause);"""),
                new Fault(
                        "a queue pair that fails before its connect request keeps its hold on the listener",
                        "rdma/CmAccept",
                        "if (listener != null) {",
                        "if (listener != null && queuePair.isOpen()) {"),
                without(
                        "an Error while binding leaves a named link without its port",
                        "peer/PortShare",
                        "retryAfter(Failures.internal(\"listening on \" + detail(), error));"),
                without(
                        "a deleted link closes an unannounced connection cleanly",
                        "peer/PeerState",
                        "current.connection.ifPresent(unseen -> unseen.handle().abort());"),
                new Fault(
                        "a revocation on a software device only closes the key",
                        "remote/TargetChannel",
                        "binding == null || queuePair().local().device().info().software()",
                        "binding == null"),
                new Fault(
                        "a transfer that timed out hands its memory back at once",
                        "remote/TransferBatch",
                        "told == null || piecesOnDevice > 0 ||",
                        "told == null ||"),
                new Fault(
                        "sends are never signalled",
                        "rdma/MessageQueuePair",
                        "return QueuePairHandle.SIGNALLED;",
                        "return 0;"),
                new Fault(
                        "stale completions are routed without the generation",
                        "rdma/QueuePair",
                        "(workId ^ workIdBase) >>> 16 != 0",
                        "false"),
                after(
                        "duplicates are delivered",
                        "stream/ReceiveLog",
                        "if (position + length <= received) {",
                        "long before = received; readFrom(received, frame, at, length); received = before;"),
                without("flush completions are awaited for ever", "rdma/QueuePair", "drainDeadline.after(DRAIN_NS);"),
                new Fault("a send may take the last credit", "path/Credits", "credits >= 1 << 4", "credits != NONE"),
                new Fault(
                        "a grant is not backed by the budget",
                        "stream/ReceiveWindow",
                        "granted = Math.max(granted, target - missing);",
                        "granted = target;"),
                without("replies are not sent again after failover", "stream/Streams", "stream.replies.rewind();"),
                without("a reserve is not given back", "memory/MemoryBudget", "line.held -= toReserve + moved;"),
                new Fault(
                        "handlers are not paused at the memory limit",
                        "stream/Inbox",
                        "(pausable && budget.pausesHandlers())",
                        "false"),
                new Fault(
                        "a handler is not paused when it has filled a send queue",
                        "stream/SendAdmission",
                        "case LOOP -> pauseCallingHandler();",
                        "case LOOP -> {}"),
                after(
                        "replies share the window of unread messages",
                        "stream/ReceiveWindow",
                        "received) - (retained - seen);",
                        """
if (Frames.holdsReplies(id)) {
    ReceiveWindow other = stream.inbox.log;
    consumed -= other.retained - other.released.get();
}"""),
                new Fault(
                        "an acknowledgement does not wake a sender that waits for the send queue",
                        "stream/SendAdmission",
                        "resumeHandlers(); onRoom();",
                        "resumeHandlers();"),
                new Fault(
                        "a ring is not looked at again after arming",
                        "path/ShmPath",
                        "(rings.peek() == 0 && !peerGone && !(blocked && rings.hasNewRoom()))",
                        "!peerGone && !blocked"),
                without(
                        "a writer that waits for room in its ring is not woken",
                        "path/RingPair",
                        "if (getAcquire(BLOCKED) != 0) { wakePeer(); }"),
                new Fault(
                        "a region is handed back while its receives are posted",
                        "stream/Destination",
                        "decided = true; if (lent == null) {",
                        "decided = true; if (true) {"),
                without("a dead path's chunks are awaited for ever", "stream/SendLog", "announcer.beginPass();"),
                new Fault(
                        "a parked connection that requires RDMA uses TCP",
                        "connection/Paths",
                        "rdmaRequired && best != Transport.Kind.RDMA",
                        "false"),
                without(
                        "a span's odd bytes do not reach their message",
                        "path/SpanReader",
                        "MemorySegment.copy(odd, 0, memory, at, oddBytes);"),
                without("a closed connection keeps its shared slabs", "path/ShmPath", "slabs.close();"));
    }

    private static Fault after(String name, String file, String place, String added) {
        return new Fault(name, file, place, place + added);
    }

    private static Fault without(String name, String file, String statement) {
        return new Fault(name, file, statement, "");
    }
}
