package dev.hawser.testkit.sim.os;

import java.util.PriorityQueue;

/** Actions by time; those due together keep the order in which they were added. */
final class EventQueue {
    private record Event(long timeNs, long order, Runnable action) implements Comparable<Event> {
        @Override
        public int compareTo(Event other) {
            return timeNs != other.timeNs ? Long.compare(timeNs, other.timeNs) : Long.compare(order, other.order);
        }
    }

    private final PriorityQueue<Event> events = new PriorityQueue<>();
    private long added;

    void add(long timeNs, Runnable action) {
        events.add(new Event(timeNs, added++, action));
    }

    long nextTimeNs() {
        Event next = events.peek();
        return next == null ? Long.MAX_VALUE : next.timeNs;
    }

    Runnable take() {
        return events.remove().action;
    }
}
