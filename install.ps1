<#
.SYNOPSIS
Installs, updates or removes greenkeep. It needs no administrator, and never touches your settings or state.
.PARAMETER Archive
A release archive, as a file or a URL. With none, this checkout is built.
.PARAMETER Sha256
The archive's checksum. The default is the one in ARCHIVE.sha256.
.PARAMETER Prefix
The programs go into its bin folder.
#>
[CmdletBinding(PositionalBinding = $false)]
param(
    [Parameter(Position = 0)] [string] $Archive,
    [string] $Sha256,
    [string] $Prefix,
    [string] $CargoProfile = 'release',
    [switch] $Uninstall
)
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'

$onWindows = $env:OS -eq 'Windows_NT'
$ending = if ($onWindows) { '.exe' } else { '' }
if (-not $Prefix) { $Prefix = if ($onWindows) { "$env:LOCALAPPDATA\Programs\greenkeep" } else { "$HOME/.local" } }
$bin = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath((Join-Path $Prefix 'bin'))
$programs = 'greenkeep', 'greenkeep-ui' | ForEach-Object { Join-Path $bin "$_$ending" }

function Get-Source([string] $From, [string] $To, [string] $Hint) {
    try {
        if ($From -match '^https?://') { Invoke-WebRequest -UseBasicParsing -Uri $From -OutFile $To }
        else { Copy-Item -LiteralPath $From -Destination $To }
    } catch { throw "cannot get ${From}: $($_.Exception.Message)`nhint: $Hint" }
}

function Expand-Release([string] $Scratch) {
    $file = Join-Path $Scratch 'archive'
    Get-Source $Archive $file 'check the path or the address'
    $expected = $Sha256
    if (-not $expected) {
        Get-Source "$Archive.sha256" "$file.sum" 'give the checksum with -Sha256'
        $expected = ("$(Get-Content -LiteralPath "$file.sum" -TotalCount 1)" -split '\s')[0]
    }
    if ((Get-FileHash -LiteralPath $file -Algorithm SHA256).Hash -ne $expected) {
        throw "$Archive does not match its checksum, so nothing was installed`nhint: download both again"
    }
    # With no drive letter in its arguments, which Git's tar would take for a host.
    Push-Location -LiteralPath $Scratch
    try { tar -xzf archive -C bin --strip-components 1 } finally { Pop-Location }
    if ($LASTEXITCODE) { throw "$Archive is no .tar.gz`nhint: is it a release archive?" }
}

function Build-Checkout([string] $Scratch) {
    if (-not $PSScriptRoot -or -not (Test-Path -LiteralPath (Join-Path $PSScriptRoot 'Cargo.toml'))) {
        throw "there is nothing to install from`nhint: name a release archive, or run the install.ps1 of a checkout"
    }
    if (-not (Get-Command cargo -ErrorAction SilentlyContinue)) {
        throw "cargo is not installed`nhint: install Rust with rustup, or name a release archive"
    }
    cargo install --locked --no-track --path $PSScriptRoot --profile $CargoProfile --root $Scratch
    if ($LASTEXITCODE) { throw "the build failed`nhint: see cargo's output above" }
}

# Windows lets a running program be renamed, but not deleted. A later install removes what is left.
function Remove-Program([string] $Path) {
    if (Test-Path -LiteralPath $Path) { Move-Item -LiteralPath $Path -Destination "$Path.$PID.old" }
    Get-ChildItem -LiteralPath $bin -Filter 'greenkeep*.old' -ErrorAction SilentlyContinue |
        Remove-Item -Force -ErrorAction SilentlyContinue
}

function Install-Program([string] $New) {
    $version = try { & $New --version } catch { $null }
    if (-not $version) {
        throw "the new greenkeep does not run here, so nothing was installed`nhint: take the archive for this system"
    }
    $null = [IO.Directory]::CreateDirectory($bin)
    foreach ($program in $programs) {
        Remove-Program $program
        Copy-Item -LiteralPath $New -Destination $program
    }
    "$version is installed in $bin"
    if (($env:PATH -split [IO.Path]::PathSeparator) -notcontains $bin) {
        "That is not on your PATH. Add this to your `$PROFILE: `$env:PATH += '$([IO.Path]::PathSeparator)$bin'"
    }
    'Next: greenkeep demo, then greenkeep init in a checkout'
}

$scratch = Join-Path ([IO.Path]::GetTempPath()) ([IO.Path]::GetRandomFileName())
try {
    if ($Uninstall) {
        $programs | ForEach-Object { Remove-Program $_ }
        'Your settings, state and cache are left as they are.'
    } else {
        $null = [IO.Directory]::CreateDirectory((Join-Path $scratch 'bin'))
        if ($Archive) { Expand-Release $scratch } else { Build-Checkout $scratch }
        Install-Program (Join-Path $scratch "bin/greenkeep$ending")
    }
} catch {
    [Console]::Error.WriteLine("error: $($_.Exception.Message)")
    exit 1
} finally {
    Remove-Item -LiteralPath $scratch -Recurse -Force -ErrorAction SilentlyContinue
}
