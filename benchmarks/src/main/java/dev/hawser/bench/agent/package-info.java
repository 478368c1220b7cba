/**
 * The JVM contenders. Each end is a process that stays for the whole benchmark, so that it is compiled once and can then
 * take turns with the others. All libraries speak the same small protocol, that of {@code Exchange} and {@code Checker}.
 */
@NullMarked
package dev.hawser.bench.agent;

import org.jspecify.annotations.NullMarked;
