import type { Ticket } from './ticket.js';

/** A client's open tickets. An id names its ticket's slot, so finding one needs no hash table. */
export class Register {
  private slots: (Ticket | undefined)[] = [];
  private free: number[] = [];
  private issued = 0;

  constructor(private readonly clientId: string) {}

  /** The id for the next ticket to be added: "<client>:<serial>.<slot>". */
  nextId(): string {
    return `${this.clientId}:${++this.issued}.${this.free.at(-1) ?? this.slots.length}`;
  }

  add(ticket: Ticket): void {
    ticket.slot = this.free.pop() ?? this.slots.length;
    ticket.serial = this.issued;
    this.slots[ticket.slot] = ticket;
  }

  remove(ticket: Ticket): void {
    if (ticket.slot < 0) return;
    this.slots[ticket.slot] = undefined;
    this.free.push(ticket.slot);
    ticket.slot = -1;
    if (this.free.length === this.slots.length && this.slots.length > 1024) [this.slots, this.free] = [[], []];
  }

  find(id: string): Ticket | undefined {
    const ticket = this.slots[Number(id.slice(id.lastIndexOf('.') + 1))];
    return ticket?.id === id ? ticket : undefined;
  }

  /** Oldest first, so that requests which are sent again keep their order. */
  all(): Ticket[] {
    return this.slots.filter((ticket) => ticket !== undefined).sort((a, b) => a.serial - b.serial);
  }
}
