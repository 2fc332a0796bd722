export const distinct = <T>(values: T[]): T[] => [...new Set(values)];

export const keysOf = <Key extends string>(table: Record<Key, unknown>): Key[] => Object.keys(table) as Key[];

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
