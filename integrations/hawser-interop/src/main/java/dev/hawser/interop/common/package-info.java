/** What both wires need on top of the engine. It runs on their loops. */
@NullMarked
package dev.hawser.interop.common;

import org.jspecify.annotations.NullMarked;
